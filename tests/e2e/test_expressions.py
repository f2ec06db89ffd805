"""What the expression language needs a pipeline for: its file, its run and its process."""

import json
import os
import time

PLACES = r"""origin: {type: file, path: in.jsonl}
destinations: [{type: trash}]
processors:
  - type: expression
    fields:
      /plain: é ${str:toUper(row.a)}
      /double: "\u00e9\t\"${str:concat(\"a\", str:trim(1, 2))}"
      /single: 'it''s ${str:matches(''a'', ''(open'')}'
      /folded: >- # a comment
        ${row.a == 1

            ? toUpper(row.a) : 2}
      /literal: &name |
        text
        ${time:extractStringFromDateTZ(row.a, 'Mars/Olympus', 'y')}
      /wrapped: ${row.a +
        runtime:conf(row.name)}
      /broken: "${row.a + \
        time:extractDateFromString(row.a, 'yyyy-qq')}"
"""


def evaluate(project, fields, *arguments, **options):
    project.write_lines(
        "in.jsonl", [{"row": {"at": "2024-07-01 12:00:00"}, "types": {"at": "timestamp"}}]
    )
    project.pipeline(
        name="shop",
        origin={"id": "source", "type": "file", "path": "in.jsonl", "format": "changes"},
        processors=[{"type": "expression", "fields": fields}],
        destinations=[{"type": "file", "path": "${str:toUpper(pipeline:name())}.jsonl"}],
    )
    result = project.run(*arguments, **options)
    return result if result.returncode else project.read_lines("SHOP.jsonl")[0]


def test_validate_places_mistakes_in_every_style_of_scalar(project):
    result = project.weir("validate", "--json", project.write("p.yaml", PLACES), status=2)
    found = [json.loads(line) for line in (result.stdout + result.stderr).splitlines()]
    lines = PLACES.splitlines()
    expected = [
        ("str:toUper", 'Did you mean "str:toUpper"?'),
        ("str:trim", "takes 1 argument, not 2"),
        ("''(open", "not a regular expression"),
        ("toUpper", 'Did you mean "str:toUpper"?'),
        ("'Mars", "no time zone"),
        ("row.name", "only constants"),
        ("'yyyy-qq", '"qq" has no meaning'),
    ]
    assert len(found) == len(expected)
    for mistake, (start, words) in zip(found, expected):
        assert lines[mistake["line"] - 1][mistake["column"] - 1 :].startswith(start)
        assert words in f"{mistake['message']} {mistake.get('hint')}"


def test_functions_know_the_run(project):
    project.write("token", " abc\n").chmod(0o600)
    before = int(time.time() * 1000)
    row = evaluate(
        project,
        {
            "/names": "${pipeline:id()} ${record:creator()} ${runtime:conf('a.b')}",
            "/token": "${runtime:loadResource('token', true)}",
            "/raw": "${runtime:loadResourceRaw('token', false)}",
            "/none": "${runtime:loadResource('none', false)}",
            "/start": "${time:dateTimeToMilliseconds(pipeline:startTime())}",
        },
        "-p",
        "a.b=c",
    )
    assert [row[name] for name in ("names", "token", "raw", "none")] == [
        "shop source c",
        "abc",
        " abc\n",
        None,
    ]
    assert before <= row["start"] <= time.time() * 1000


def test_a_restricted_resource_must_be_private(project):
    project.write("token", "abc").chmod(0o644)
    result = evaluate(project, {"/a": "${runtime:loadResource('token', true)}"}, status=2)
    assert "chmod 600" in result.stderr


def test_a_time_with_no_zone_is_in_that_of_the_process(project):
    fields = {
        "/here": "${time:extractStringFromDate(row.at, 'HH:mm z')}",
        "/utc": "${time:extractStringFromDateTZ(row.at, 'UTC', 'HH:mm')}",
        "/same": "${row.at == '2024-07-01T10:00:00Z'}",
    }
    row = evaluate(project, fields, env={**os.environ, "TZ": "Europe/Berlin"})
    assert (row["here"], row["utc"], row["same"]) == ("12:00 CEST", "10:00", True)
