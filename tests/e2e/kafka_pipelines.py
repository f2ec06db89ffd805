"""The two halves of a pipeline that goes through Kafka."""

from kafka_server import QUICK_GROUP


def write_producer(project, kafka, topic, origin, processors=(), **options):
    producer = project.beside("producer")
    producer.pipeline(
        name=f"producer-{project.folder.name}",
        origin=origin,
        processors=list(processors),
        destinations=[{"type": "kafka", "brokers": kafka.brokers, "topic": topic, **options}],
    )
    return producer


def send(project, kafka, topic, lines, status=0, **options):
    """Sends lines of `changes` that no earlier call has, and returns the producer."""
    name = f"{len(list((project / 'producer').glob('*.changes'))):03}.changes"
    producer = write_producer(project, kafka, topic, {"type": "file", "path": name}, **options)
    producer.write_lines(name, lines)
    producer.last_log = producer.run(status=status).stderr
    return producer


def write_reader(project, kafka, topics, destinations=None, partitions="all", **options):
    """By default it writes out.changes, and joins no group, which takes three seconds."""
    group = topics if isinstance(topics, str) else topics[0]
    origin = {"type": "kafka", "brokers": kafka.brokers, "topics": topics}
    origin["group"] = "".join(filter(str.isalnum, group))
    origin["properties"] = {**QUICK_GROUP, "fetch.wait.max.ms": 20, **options.pop("properties", {})}
    project.pipeline(
        name="worker",
        origin={**origin, "partitions": partitions, **options},
        destinations=destinations or [{"type": "file", "path": "out.changes"}],
    )


def into(database, **options):
    return [{"type": "sql", "url": database.url, **options}]


def count_rows(database, table):
    return (
        database.query(f"SELECT count(*) FROM {table}")[0][0] if table in database.tables() else 0
    )
