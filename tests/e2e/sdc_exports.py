"""Builds pipelines in the form that StreamSets Data Collector exports."""

from urllib.parse import urlsplit


def configuration(options):
    return [{"name": name, "value": value} for name, value in options.items()]


def prefixed(prefix, **options):
    return {f"{prefix}.{name}": value for name, value in options.items()}


def stage(id, kind, options=None, *, reads=None, lanes=None, **more):
    """`reads` names lanes: a stage's own id, unless it lists its `lanes`."""
    return {
        "instanceName": id,
        "stageName": f"com_streamsets_pipeline_stage_any_{kind}",
        "configuration": configuration({"stageOnRecordError": "TO_ERROR", **(options or {})}),
        "inputLanes": reads,
        "outputLanes": lanes or ([] if kind.endswith(("Target", "Executor")) else [id]),
        **more,
    }


def export(*stages, settings=None, rules=None, **more):
    """A stage that names no lanes reads the one before it."""
    for before, each in zip([{"outputLanes": []}, *stages], stages):
        if each["inputLanes"] is None:
            each["inputLanes"] = before["outputLanes"][:1]
    defaults = {"executionMode": "STANDALONE", "retryAttempts": -1, "clusterSlaveMemory": 2048}
    return {
        "pipelineConfig": {
            "title": "Orders\nversion: 2",
            "configuration": configuration({**defaults, **(settings or {})}),
            "stages": list(stages),
            "errorStage": stage("Discard", "ToErrorNullDTarget"),
            "startEventStages": [stage("Start", "ToErrorNullDTarget")],
            **more,
        },
        "pipelineRules": rules or {"metricsRuleDefinitions": [{"id": "idle", "enabled": False}]},
    }


def jdbc(url, prefix="hikariConfigBean.connection"):
    """The options for one of weir's URLs."""
    parts = urlsplit(url.replace("postgres:", "postgresql:"))
    text = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl() if parts.netloc else url
    return {
        **prefixed(
            prefix, connectionString=f"jdbc:{text}", username=parts.username, useCredentials=True
        ),
        **prefixed(prefix.partition(".")[0], maximumPoolSize=1, driverProperties=[{}]),
    }


def directory(pattern="*.json", **options):
    formats = prefixed("conf.dataFormatConfig", charset="UTF-8", xmlMaxObjectLen=4096, **options)
    kind = "DELIMITED" if pattern.endswith("csv") else "JSON"
    own = prefixed(
        "conf", spoolDir="in/", filePattern=pattern, dataFormat=kind, postProcessing="NONE"
    )
    return stage("Files", "SpoolDirDSource", {**own, **formats})


def local_fs(id, **more):
    options = prefixed(
        "configs", dirPathTemplate="out", uniquePrefix=id + "-${sdc:id()}", maxFileSize=0
    )
    service = {"dataFormat": "JSON", "dataGeneratorFormatConfig.csvHeader": "NO_HEADER"}
    services = [{"configuration": configuration(service)}]
    return stage(id, "LocalFileSystemDTarget", options, services=services, **more)
