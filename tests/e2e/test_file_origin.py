import gzip
import json
import os
import random
import shutil
import subprocess

import pytest

from files import copy, load, messages, numbered, refusal
from harness import Project

PLACE = {
    "type": "expression",
    "fields": {
        f"/{name}": f"${{record:attribute('{name}')}}"
        for name in ["file", "filename", "line", "offset"]
    },
}


def append(path, text):
    with open(path, "ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


def test_globs_are_read_in_the_order_given_each_sorted_and_no_file_twice(project):
    for n, name in enumerate(["z.jsonl", "in/B.jsonl", "in/a.jsonl", "in/c.jsonl"]):
        project.write_lines(name, [{"n": n}])
    (project / "in/folder.jsonl").mkdir()
    copy(project, ["z.jsonl", "in/*.jsonl", "./in/a.jsonl"])
    project.run()
    assert project.read_lines("out.jsonl") == numbered(0, 4)


def test_folder_stands_for_its_visible_files_each_in_its_own_format(project):
    project.write("in/a.csv", "n\n1\n")
    project.write("in/b.json", '[{"n": 2}]')
    project.write("in/.hidden", "?")
    copy(project, "in", origin={"type": "directory"})
    project.run()
    assert project.read_lines("out.jsonl") == [{"n": "1"}, {"n": 2}]


def test_existing_name_with_glob_characters_is_that_file(project):
    project.write("a1.csv", "n\nother\n")
    assert load(project, "a[1].csv", "n\n1\n") == [{"n": "1"}]


def test_glob_characters_in_the_project_folder_are_plain(tmp_path):
    project = Project(tmp_path / "[x]*")
    project.write("a.csv", "n\n1\n")
    copy(project, "*.csv")
    project.run()
    assert project.read_lines("out.jsonl") == [{"n": "1"}]


def test_nothing_matching_is_an_error_that_validate_connect_finds(project):
    copy(project, "in/*.csv")
    project.weir("validate", "p.yaml")
    assert "no file matches" in project.weir("validate", "p.yaml", "--connect", status=2).stdout
    assert 'no file matches "in/*.csv"' in project.run(status=1).stderr
    assert not (project / "out.jsonl").exists()


@pytest.mark.parametrize(
    "origin, complaint",
    [
        ({"path": "a.dat"}, "cannot tell the format"),
        ({"format": "cvs"}, "cvs"),
        ({"encoding": "klingon"}, "no encoding called"),
        ({"delimiter": "ab"}, "cannot be a delimiter"),
        ({"header": False}, "no column names"),
    ],
)
def test_mistaken_option_is_found_by_validate(project, origin, complaint):
    copy(project, "a.csv", origin=origin)
    assert complaint in project.weir("validate", "p.yaml", status=2).stdout


@pytest.mark.parametrize(
    "origin, expected",
    [({}, {"table": "my.orders"}), ({"table": "t", "key": "id"}, {"table": "t", "key": ["id"]})],
)
def test_table_is_named_after_the_file_unless_given(project, origin, expected):
    project.write("in/my.orders.CSV.gz", gzip.compress(b"id\n1\n"))
    copy(project, "in/*", "out.changes", origin=origin)
    project.run()
    assert project.read_lines("out.changes") == [{**expected, "row": {"id": "1"}, "version": 1}]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_attributes_say_where_each_record_starts(project, newline):
    text, expected, line = "a" + newline, [], 2
    for n in range(3000):
        expected.append(["in/a.csv", "a.csv", str(line), str(len(text))])
        row = [f'"x{newline}y"', "x" * (n % 7 + 1), f"x{newline}"][n % 3] + newline
        text, line = text + row, line + row.count(newline)
    rows = load(project, "in/a.csv", text, settings={"processors": [PLACE]})
    assert [list(row.values())[1:] for row in rows] == expected


def test_gzip_is_known_by_its_content_and_may_have_several_members(project):
    members = [gzip.compress(part) for part in [b"n\n1\n2", b"", b"2\n3\n"]]
    rows = load(project, "a.csv", b"".join(members) + bytes(100))
    assert rows == [{"n": "1"}, {"n": "22"}, {"n": "3"}]


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-20], lambda b: b[:-1], lambda b: b + b"junk", lambda b: b[:-8] + b[:8]]
)
def test_damaged_gzip_stops_the_run_and_names_the_file(project, damage):
    packed = gzip.compress("".join(f"{n}\n" for n in range(1000)).encode())
    assert 'cannot unpack "a.csv.gz"' in refusal(project, "a.csv.gz", damage(packed))


@pytest.mark.parametrize(
    "mark, codec, option",
    [
        ("\ufeff", "utf-8", "UTF-8"),
        ("\ufeff", "utf-8", "ISO-8859-1"),
        ("\ufeff", "utf-16-le", "UTF-8"),
        ("\ufeff", "utf-16-be", "UTF-8"),
        ("\ufeff", "utf-32-le", "UTF-8"),
        ("", "utf-16-le", "UTF-16LE"),
        ("", "cp1252", "windows-1252"),
        ("", "gb18030", "GB18030"),
    ],
)
def test_encoding_follows_the_byte_order_mark_or_else_the_option(project, mark, codec, option):
    value = "é€" if codec == "cp1252" else "é€😀"
    values = [f"{value}{n}" for n in range(20000)]
    content = (mark + "ä\n" + "\n".join(values)).encode(codec)
    assert load(project, "a.csv", content, encoding=option) == [{"ä": v} for v in values]


def test_text_that_is_not_in_the_encoding_spoils_only_its_line(project):
    content = "\ufeffn\n1\n\ud800x\n3\n".encode("utf-16-le", "surrogatepass")
    assert load(project, "a.csv", content, status=3) == [{"n": "1"}, {"n": "3"}]
    assert messages(project)[0].startswith("a.csv line 3: ")


def test_malformed_line_is_stored_with_its_place_and_text_and_the_rest_loads(project):
    assert load(project, "a.jsonl", '{"n":0}\r\n{"n":\r\n{"n":1}', status=3) == numbered(0, 2)
    (stored,) = project.errors()
    assert stored["row"] == {"text": '{"n":'}
    assert stored["attributes"]["line"] == "2"
    assert stored["error"]["message"].startswith("a.jsonl line 2: cannot read JSON")


def test_malformed_line_that_is_not_utf8_keeps_its_bytes(project):
    load(project, "a.csv", b"n\nd\xe9j\n", status=3)
    (stored,) = project.errors()
    assert stored["row"] == {"text": "d\ufffdj", "bytes": "ZOlq"}
    assert stored["types"] == {"bytes": "bytes"}


def test_malformed_line_stops_the_run_when_asked_to(project):
    assert "a.jsonl line 2" in refusal(project, "a.jsonl", "{}\n?\n", on_record_error="stop")


LAYOUTS = {
    "a.csv": lambda values: "v\n" + "".join(f"{v}\n" for v in values),
    "a.jsonl": lambda values: "".join(json.dumps({"v": v}) + "\n" for v in values),
    "a.json": lambda values: json.dumps([{"v": v} for v in values], indent=1),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_record_past_max_record_size_is_refused_and_the_rest_loads(project, name):
    content = LAYOUTS[name](["a", "x" * 3_000_000, "b"])
    rows = load(project, name, content, status=3, settings={"max_record_size": "64KiB"})
    assert rows == [{"v": "a"}, {"v": "b"}]
    (stored,) = project.errors()
    assert stored["error"]["code"] == "too_large"
    assert len(stored["row"]["text"]) == 1024


@pytest.mark.parametrize("name", LAYOUTS)
def test_records_larger_than_memory_limit_pass(project, name):
    values = ["x" * 3_000_000, *map(str, range(50000)), "y" * 70000]
    rows = load(project, name, LAYOUTS[name](values), settings={"memory_limit": "1MiB"})
    assert rows == [{"v": v} for v in values]


def test_unchanged_file_gives_nothing_again_not_even_its_errors(project):
    load(project, "a.csv", "a,b\n1,2\n3\n4,5", status=3)
    assert "nothing new" in project.run().stderr
    assert (len(project.read_lines("out.jsonl")), len(project.errors())) == (2, 1)


@pytest.mark.parametrize(
    "name, encode",
    [("a.csv", str.encode), ("a.csv.gz", lambda text: gzip.compress(text.encode()))],
)
def test_grown_file_gives_just_its_new_records(project, name, encode):
    load(project, name, encode("n\n" + "".join(f"{n}\n" for n in range(30000))))
    append(project / name, encode("30000\n"))
    project.run()
    assert project.read_lines("out.jsonl") == [{"n": str(n)} for n in range(30001)]


def test_last_line_that_only_gets_its_line_break_is_not_read_again(project):
    load(project, "a.csv", "n\n1")
    append(project / "a.csv", "\r\n2\r\n")
    assert "warning" not in project.run().stderr
    assert project.read_lines("out.jsonl") == [{"n": "1"}, {"n": "2"}]


def test_last_line_that_grows_is_read_again_whole_with_a_warning(project):
    load(project, "a.csv", "n\n12")
    append(project / "a.csv", "34\n5\n")
    assert "a.csv line 2 has grown" in project.run().stderr
    assert project.read_lines("out.jsonl") == [{"n": "12"}, {"n": "1234"}, {"n": "5"}]


@pytest.mark.parametrize("values", ["3", "34", "345"])
def test_replaced_file_is_read_as_a_new_one(project, values):
    load(project, "a.csv", "n\n1\n2\n")
    rows = load(project, "a.csv", "n\n" + "".join(f"{v}\n" for v in values))
    assert rows == [{"n": v} for v in "12" + values]


def test_file_that_was_emptied_is_new_when_its_old_text_comes_back(project):
    load(project, "a.csv", "n\n1\n")
    load(project, "a.csv", "")
    assert load(project, "a.csv", "n\n1\n") == [{"n": "1"}] * 2


def run_into(project, *names):
    project.pipeline(
        origin={"type": "file", "path": "a.jsonl"},
        destinations=[{"id": name, "type": "file", "path": f"{name}.jsonl"} for name in names],
    )
    project.run()


def leave_one_destination_behind(project):
    project.write_lines("a.jsonl", numbered(0, 2))
    run_into(project, "ahead", "behind")
    project.write_lines("a.jsonl", numbered(0, 4))
    run_into(project, "ahead")


def test_destination_that_is_behind_catches_up_alone(project):
    leave_one_destination_behind(project)
    run_into(project, "ahead", "behind")
    assert project.read_lines("ahead.jsonl") == project.read_lines("behind.jsonl") == numbered(0, 4)


def test_destination_that_is_ahead_skips_nothing_of_a_different_file(project):
    leave_one_destination_behind(project)
    other = numbered(0, 2) + numbered(7, 9)
    project.write_lines("a.jsonl", other)
    run_into(project, "ahead", "behind")
    assert project.read_lines("ahead.jsonl") == numbered(0, 4) + other


def test_moved_project_resumes(tmp_path):
    load(Project(tmp_path / "old/p"), "../data/a.csv", "n\n1\n")
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    moved = Project(tmp_path / "new/p")
    assert load(moved, "../data/a.csv", "n\n1\n2\n") == [{"n": "1"}, {"n": "2"}]


def test_standard_input_has_no_position_and_no_table(project):
    copy(project, "-", "out.changes")
    for _ in range(2):
        with open(project.write("in", gzip.compress(b'{"n":1}')), "rb") as packed:
            project.run(stdin=packed)
    assert project.read_lines("out.changes") == [{"row": {"n": 1}, "version": 1}] * 2


def has_lines(project, count):
    path = project / "out.jsonl"
    return lambda: path.exists() and path.read_bytes().count(b"\n") == count


def test_standard_input_is_handed_on_as_it_comes_and_a_stop_keeps_it(project):
    copy(project, "-")
    running = project.start(stdin=subprocess.PIPE, bufsize=0)
    for count, piece in enumerate([b'{"n":0}\n{"n', b'":1}\n'], 1):
        running.process.stdin.write(piece)
        running.wait_until(has_lines(project, count))
    running.stop()
    running.process.stdin.close()
    assert project.read_lines("out.jsonl") == numbered(0, 2)


def test_fifo_is_read_however_its_bytes_are_split(project):
    rows = [{"v": f"é😀{n}"} for n in range(300)]
    packed = gzip.compress(json.dumps(rows, ensure_ascii=False).encode("utf-16"))
    os.mkfifo(project / "a.json")
    copy(project, "a.json")
    running = project.start()
    running.wait_until(has_lines(project, 0))
    chance = random.Random(1)
    with open(project / "a.json", "wb", buffering=0) as fifo:
        while packed:
            packed = packed[fifo.write(packed[: chance.randint(1, 3)]) :]
            os.sched_yield()
    running.wait()
    assert project.read_lines("out.jsonl") == rows


def test_stop_ends_the_wait_for_a_fifos_writer(project):
    os.mkfifo(project / "a.jsonl")
    copy(project, "a.jsonl")
    running = project.start()
    running.wait_until(has_lines(project, 0))
    assert "stopped" in running.stop()
