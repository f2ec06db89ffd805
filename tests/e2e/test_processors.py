"""expression, field_remover and selector."""

import pytest

TYPES = {"id": "integer", "price": "decimal", "qty": "integer"}
TRUNCATE = {"op": 5, "row": {}, "attributes": {"weir.event": "truncate"}}

with_and_without_types = pytest.mark.parametrize("types", [TYPES, {}], ids=["typed", "untyped"])


def write_pipeline(project, processor, records, inputs=(None,)):
    project.write_lines("in.jsonl", [{"table": "t", "key": ["id"], **each} for each in records])
    project.pipeline(
        origin={"type": "file", "path": "in.jsonl", "format": "changes"},
        processors=[processor],
        destinations=[
            {"type": "file", "path": f"{name or 'out'}.jsonl", "format": "changes", "input": name}
            for name in inputs
        ],
    )


def process(project, processor, *records, status=0):
    write_pipeline(project, processor, records)
    project.run(status=status)
    return project.read_lines("out.jsonl")


def expression(**options):
    return {"type": "expression", **options}


def remover(*fields, **options):
    return {"type": "field_remover", "fields": [*fields], **options}


TOTAL = expression(fields={"/total": "${row.price * row.qty}", "/large": "${row.total > 5}"})


def test_expression_sets_fields_in_order_in_row_and_old(project):
    change = {
        "op": 3,
        "row": {"id": 1, "price": 2, "qty": 3},
        "old": {"id": 1, "price": 2, "qty": 1},
    }
    (out,) = process(project, TOTAL, change)
    assert out["row"] == {**change["row"], "total": 6, "large": True}
    assert out["old"] == {**change["old"], "total": 2, "large": False}


def test_expression_keeps_a_decimals_digits(project):
    process(project, TOTAL, {"types": TYPES, "row": {"id": 1, "price": 0.1, "qty": 3}})
    assert '"total":0.3,' in (project / "out.jsonl").read_text().replace(" ", "")


def test_bare_yaml_values_keep_their_types(project):
    fields = {"/a": 1, "/b": "1", "/c": True, "/d": None, "/e": 1.5, "/f": "text"}
    (out,) = process(project, expression(fields=fields), {"row": {}})
    assert out["row"] == {path[1:]: value for path, value in fields.items()}


def test_added_key_column_reaches_deletes_and_old_keys(project):
    tenant = expression(fields={"/tenant": "${meta.schema}"}, add_key=["tenant"])
    moved = {"op": 3, "schema": "a", "row": {"id": 2}, "old": {"id": 1}}
    update, delete = process(project, tenant, moved, {"op": 2, "schema": "b", "row": {"id": 2}})
    assert update["key"] == delete["key"] == ["id", "tenant"]
    assert update["old"] == {"id": 1, "tenant": "a"}
    assert delete["row"] == {"id": 2, "tenant": "b"}


def test_attribute_can_change_the_operation(project):
    attributes = {"sdc.operation.type": "${row.gone ? 2 : 4}", "seen": "${row.id}"}
    records = {"op": 3, "row": {"id": 1, "gone": True}}, {"row": {"id": 2}}, TRUNCATE
    out = process(project, expression(attributes=attributes), *records)
    assert [each["op"] for each in out] == [2, 4, 5]
    assert [each["attributes"].get("seen") for each in out] == ["1", "2", None]


def test_failed_expression_stores_the_untouched_record(project):
    bad = {"id": 1, "price": "dear", "qty": 1}
    out = process(project, TOTAL, {"row": bad}, {"row": {**bad, "price": "2"}}, status=3)
    assert [each["row"]["total"] for each in out] == [2]
    (stored,) = project.errors()
    assert stored["row"] == bad
    assert (
        stored["error"]["message"] == 'cannot set "/total": cannot read string "dear" as a number'
    )


@with_and_without_types
def test_assignment_from_an_unsent_column_is_skipped_in_a_delete_and_in_old(project, types):
    whole = {"id": 2, "price": 1, "qty": 1}
    delete, update = process(
        project,
        TOTAL,
        {"op": 2, "types": types, "row": {"id": 1}},
        {"op": 3, "types": types, "row": whole, "old": {"id": 1}},
    )
    assert delete["row"] == update["old"] == {"id": 1}


def test_unsent_column_of_an_update_is_an_error_with_its_remedy(project):
    assert process(project, TOTAL, {"op": 3, "types": TYPES, "row": {"id": 1}}, status=3) == []
    listed = project.weir("errors", "list", "p.yaml").stdout
    assert "unsent_column" in listed and "REPLICA IDENTITY FULL" in listed


def test_required_field_is_not_missed_in_a_change_that_did_not_send_it(project):
    records = [{"op": op, "types": TYPES, "row": {"id": 1}} for op in (1, 2, 3)]
    out = process(project, expression(required_fields="/qty"), *records, TRUNCATE, status=3)
    assert [each["op"] for each in out] == [2, 3, 5]


def test_removed_field_survives_nowhere(project):
    row = {"id": 1, "ssn": "x", "home": {"ssn": "y", "city": "z"}}
    change = {"op": 3, "types": {"id": "integer", "ssn": "string"}, "row": row, "old": row}
    (out,) = process(project, remover("/ssn", "/home/ssn", "/no/such"), change)
    assert out["row"] == out["old"] == {"id": 1, "home": {"city": "z"}}
    assert out["key"] == ["id"]
    assert "ssn" not in str(out)


def test_field_is_removed_inside_a_json_column(project):
    types = {"id": "integer", "doc": "json"}
    texts = '{"ssn": 1, "n": 1.50}', '{"n":  1}'
    out = process(
        project, remover("/doc/ssn"), *({"types": types, "row": {"doc": each}} for each in texts)
    )
    assert [each["row"]["doc"] for each in out] == ['{"n":1.50}', '{"n":  1}']
    assert out[0]["types"] == out[1]["types"]


def test_list_items_are_named_by_their_places_before_any_is_removed(project):
    (out,) = process(
        project, remover("/l[0]", "/l[2]", "/l[10]", "/l[2]"), {"row": {"l": [*range(12)]}}
    )
    assert out["row"]["l"] == [1, 3, 4, 5, 6, 7, 8, 9, 11]


def test_removing_part_of_the_key_removes_the_key(project):
    (out,) = process(project, remover("/a"), {"key": ["id", "a"], "row": {"id": 1, "a": 2}})
    assert "key" not in out


@pytest.mark.parametrize(
    "options, left",
    [
        ({"action": "keep"}, "abc"),
        ({"action": "remove_null"}, "bcd"),
        ({"action": "remove_empty"}, "acd"),
        ({"action": "remove_null_empty"}, "cd"),
        ({"action": "remove_constant", "constant": "0"}, "abd"),
    ],
)
def test_action_chooses_what_is_removed(project, options, left):
    row = {"a": None, "b": "", "c": 0, "d": None}
    (out,) = process(
        project, remover("/a", "/b", "/c", **options), {"op": 3, "row": row, "old": row}
    )
    assert out["row"] == out["old"] == {name: row[name] for name in left}


@pytest.mark.parametrize(
    "processor, message",
    [
        (remover("/"), 'cannot remove "/"'),
        (remover("[0]", action="keep"), 'cannot keep "[0]"'),
        (remover("/a", constant="x"), "go together"),
    ],
)
def test_remover_refuses_what_it_cannot_do(project, processor, message):
    write_pipeline(project, processor, [])
    assert message in project.run(status=2).stderr


def select(project, *records, status=0):
    lanes = {"some": "${row.qty > 1}", "many": "${row.qty % row.id > 5}"}
    inputs = "selector.some", "selector.many", "selector.default"
    write_pipeline(project, {"type": "selector", "lanes": lanes}, records, inputs)
    project.run(status=status)
    return [
        [each["row"].get("id") for each in project.read_lines(f"{name}.jsonl")] for name in inputs
    ]


def test_selector_copies_to_each_lane_that_holds_or_else_to_default(project):
    records = [{"row": {"id": 10 + qty, "qty": qty}} for qty in (1, 2, 9)]
    assert select(project, *records) == [[12, 19], [19], [11]]


@with_and_without_types
def test_undecided_delete_and_truncate_go_to_every_lane(project, types):
    assert select(project, {"op": 2, "types": types, "row": {"id": 1}}, TRUNCATE) == [[1, None]] * 3


def test_record_that_fails_a_condition_goes_to_no_lane(project):
    assert select(project, {"row": {"id": 0, "qty": 2}}, status=3) == [[], [], []]
