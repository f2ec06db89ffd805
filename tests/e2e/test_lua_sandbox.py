"""What a script cannot do, and the mistakes that `weir validate` finds in one."""

import re

import pytest

from harness import ROOT

LOOP = "function() while true do end end"
BOMB = "function() local s = 'x' while true do s = s .. s end end"
SLOW = "('a'):rep(5000), ('a-'):rep(20) .. 'b'"
SPARSE = "local t = {} for i = 62, 0, -1 do t[1 << i] = 1 end"
STEPS, MEMORY = "max_steps", "max_memory"

# Each is one line of a handler, with a part of the error that it must end in.
RUNAWAYS = [
    ("while true do end", STEPS),
    (f"pcall({LOOP})", STEPS),
    (f"while true do pcall({LOOP}) end", STEPS),
    (f"xpcall({LOOP}, {LOOP})", STEPS),
    (f"xpcall(error, {LOOP})", STEPS),
    (f"local c <close> = setmetatable({{}}, {{__close = {LOOP}}}) while true do end", STEPS),
    (f"pcall(function() local c <close> = setmetatable({{}}, {{__close = {LOOP}}}) end)", STEPS),
    (f"error(setmetatable({{}}, {{__tostring = {LOOP}, __index = {LOOP}}}))", "no message"),
    (f"setmetatable({{}}, {{__gc = {LOOP}}})", "cannot use __gc"),
    (f"coroutine.wrap({LOOP})()", "global 'coroutine'"),
    (f"({BOMB})()", MEMORY),
    (f"pcall({BOMB})", MEMORY),
    (f"xpcall({BOMB}, {BOMB})", MEMORY),
    ("pcall(string.rep, 'x', 1 << 40)", MEMORY),
    ("local t = {} while true do t = {t, 1, 2, 3, 4, 5, 6, 7, 8} end", MEMORY),
    ("kept = {} while true do kept[#kept + 1] = ('x'):rep(9999) end", MEMORY),
    ("local s, t = ('x'):rep(1e5), {} for i = 1, 999 do t[i] = s end table.concat(t)", MEMORY),
    ("local s = ('x'):rep(1e5) s:gsub('.', s)", STEPS + "|" + MEMORY),
    ("local s = ('x'):rep(1e5) while true do row.a = s end", MEMORY),
    ("while true do weir.emit(row) end", STEPS + "|" + MEMORY),
    ("row.a = ('x'):rep(1e5) for _ = 1, 999 do weir.emit(row) end", MEMORY),
    ("local t = {} for _ = 1, 60 do t = {t, t} end weir.json.encode(t)", STEPS + "|" + MEMORY),
    ("local t = {} t.t = t weir.emit(t)", "contains itself"),
    ("local function f() return 1 + f() end f()", STEPS + "|" + MEMORY),
    ("local function f() return ('x'):gsub('x', f) end f()", "stack overflow"),
    (f"string.find({SLOW})", STEPS),
    (f"pcall(string.match, {SLOW})", STEPS),
    (f"string.gmatch({SLOW})()", STEPS),
    (f"string.gsub({SLOW}, '')", STEPS),
    ("('('):rep(1e5):find('%b()')", STEPS),
    ("while true do string.rep('', 1 << 60) end", STEPS),
    ("table.move({}, 1, 1 << 60, 2)", STEPS),
    (f"{SPARSE} table.insert(t, 1, 0)", STEPS),
    (f"{SPARSE} table.remove(t, 1)", STEPS),
    ("table.concat(setmetatable({}, {__index = type}), '', 1, 1 << 60)", STEPS),
    ("table.insert(setmetatable({}, {__len = function() return 1 << 60 end}), 1, 0)", "__len"),
    ("local t = {} for i = 1, 1e5 do t[i] = -i end table.sort(t)", STEPS),
    ("local a, b = ('x'):rep(1e6), ('x'):rep(1e6) while a <= b do end", STEPS),
    ("local d = weir.decimal(99) while true do d = d * d end", "must lie within"),
    ("io.open('x')", "global 'io' is not available"),
    ("os.exit()", "global 'os' is not available.*weir.time"),
    ("debug.sethook()", "global 'debug'"),
    ("require('io')", "global 'require' is not available"),
    ("load('return 1')", "global 'load'"),
    ("dofile('x')", "global 'dofile'"),
    ("string.dump(on_record)", "field 'dump'"),
    ("getmetatable(row).__index({}, 'n')", 'no field or method "__index"'),
    ("local _ = last_row.n", "after its call has ended"),
    ("last_meta.op = 1", "after its call has ended"),
    ("error({sqlstate = '23502', message = 'no price'})", "no price"),
]


def write_pipeline(project, **options):
    project.pipeline(
        origin={"type": "file", "path": "in.jsonl"},
        processors=[{"type": "lua", **options}],
        destinations=[{"type": "file", "path": "out.jsonl"}],
    )


def test_runaways_are_record_errors_and_the_next_record_passes(project):
    lines = [f"function(row) {line} end," for line, _ in RUNAWAYS]
    script = "local cases = {" + "\n".join(lines) + "}\n"
    script += """function on_record(row, meta)
        if row.case then cases[row.case](row) else last_row, last_meta = row, meta end
        return row
    end"""
    write_pipeline(project, script=script, max_memory="8MiB")
    numbers = range(1, len(RUNAWAYS) + 1)
    project.write_lines("in.jsonl", [row for n in numbers for row in ({"case": n}, {"n": n})])
    project.run(status=3)

    assert project.read_lines("out.jsonl") == [{"n": n} for n in numbers]
    messages = {each["row"]["case"]: each["error"]["message"] for each in project.errors()}
    for number, (line, expected) in enumerate(RUNAWAYS, 1):
        assert re.match(f"script:{number}: .*({expected})", messages[number]), line


def test_limits_are_for_each_record(project):
    script = """function on_record(row)
        for i = 1, row.n do row.text = ('x'):rep(1000) .. i end
        return {n = row.n}
    end"""
    write_pipeline(project, script=script, max_steps=5000, max_memory="1MiB")
    project.write_lines("in.jsonl", [{"n": 100}] * 200 + [{"n": 500}])
    project.run(status=3)
    assert project.read_lines("out.jsonl") == [{"n": 100}] * 200
    assert [each["error"]["code"] for each in project.errors()] == ["script_limit"]


@pytest.mark.parametrize(
    "options, expected",
    [
        ({"script": "function on_record(row)\n  return row +\nend"}, "script:3: unexpected symbol"),
        ({"script": "function on_recrod(row) end"}, 'Did you mean "on_record"?'),
        ({"script": "function on_record() end function onDelete() end"}, '"onDelete" is not a'),
        ({"script": "local function on_record(row) end"}, "defines no handler"),
        ({"script": "on_record = 1"}, '"on_record" is not a function'),
        ({"script": "\nwhile true do end"}, "script:2: the script needs more than its max_steps"),
        ({"script": "weir.emit({})"}, "only for handlers"),
        ({"script": "\x1bLua"}, "binary chunk"),
        ({"script": "function on_record() end", "max_memory": "1KiB"}, "max_memory"),
        ({"script": "function on_record() end", "lanes": ["default"]}, 'lane "default" already'),
        ({"script_file": "broken.lua"}, "broken.lua:2: "),
        ({"script_file": "missing.lua"}, "could not read the script"),
        ({}, 'either "script" or "script_file"'),
    ],
)
def test_validate_finds(project, options, expected):
    project.write("broken.lua", "\ufeff-- saved on Windows\r\nx = = 1\r\n")
    write_pipeline(project, **options)
    result = project.weir("validate", "p.yaml", status=2)
    assert expected in result.stdout + result.stderr


def test_annotations_name_all_that_the_module_has(project):
    script = """local function list(prefix, members)
        for name, value in pairs(members) do
            if type(value) == "table" then list(prefix .. name .. ".", value) end
            weir.emit({name = prefix .. name})
        end
    end
    function on_record() list("weir.", weir) end"""
    write_pipeline(project, script=script)
    project.write_lines("in.jsonl", [{}])
    project.run()
    text = (ROOT / "stages/lua/weir.lua").read_text()
    annotated = re.findall(r"^(?:function )?(weir\.[\w.]+)", text, re.M)
    assert sorted(annotated) == sorted(row["name"] for row in project.read_lines("out.jsonl"))


def test_log_and_a_forgotten_return(project):
    write_pipeline(project, script="function on_record(row) row.b = {1} print('saw', row) end")
    project.write_lines("in.jsonl", [{"a": 1}, {"a": 2}])
    log = project.run().stderr
    assert 'lua: saw {"a":2,"b":[1]}' in log
    assert log.count("changed a row and returned nothing") == 1


def test_rows_returned_under_a_table_name_are_warned_of(project):
    write_pipeline(project, script="function on_record(row) return {orders = {row}} end")
    project.write_lines("in.jsonl", [{"a": 1}, {"a": 2}])
    assert project.run().stderr.count("set meta.table or call weir.emit") == 1
