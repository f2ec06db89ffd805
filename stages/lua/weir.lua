---@meta
-- What weir gives a script, for editors that use the Lua language server.

---@alias weir.Value boolean|number|string|weir.Null|weir.Decimal|weir.Row|weir.Value[]
---@alias weir.Operation 1|2|3|4|5|6|7|8
---@alias weir.Number number|string|weir.Decimal
---@alias weir.Rounding "half_up"|"half_down"|"half_even"|"up"|"down"|"ceiling"|"floor"|"exact"

---ISO 8601 text, or seconds since 1970.
---@alias weir.Time string|number

---@class weir.Null

---Fields by name; nil is absent. It can be used only until its handler returns.
---@class weir.Row
---@field [string] any

---@class weir.Meta
---@field table string
---@field schema string?
---@field op weir.Operation?
---@field key string[]
---@field attributes table<string, string>
---@field old weir.Row? The row before the change, or its key. Read-only, like those below.
---@field snapshot boolean
---@field time string? When the source committed the change.
---@field position string? Hex digits that sort in commit order.
---@field transaction integer?

---Each is by default what `meta` has.
---@class weir.EmitOptions
---@field table? string
---@field schema? string
---@field op? weir.Operation
---@field key? string[]
---@field lane? string One of the stage's `lanes`.

---The pipeline's `parameters`, and those given with -p.
---@type table<string, string>
params = {}

weir = {}

weir.INSERT = 1
weir.DELETE = 2
weir.UPDATE = 3
weir.UPSERT = 4
weir.UNSUPPORTED = 5
weir.UNDELETE = 6
weir.REPLACE = 7
weir.MERGE = 8

---SQL's NULL. It is truthy.
---@type weir.Null
weir.null = {}

---Adds a record, as the row is now. In on_truncate it adds a truncate, and takes no row.
---@param row weir.Row|table|nil
---@param options? weir.EmitOptions
function weir.emit(row, options) end

---The first argument that is neither nil nor null, or else the last.
---@return any
function weir.coalesce(...) end

---Whether the row has the field. Unlike a read, this is safe for a column that was not sent.
---@param row weir.Row|table|nil
---@param name string
---@return boolean
function weir.has(row, name) end

---Like type(), but with "null", "decimal", "list" and "map".
---@return string
function weir.type(value) end

---A deep copy in plain tables, which may be kept for later calls.
---@generic T
---@param value T
---@return T
function weir.copy(value) end

---Marks a table as a list, which an empty one would not be.
---@param items? any[]
---@return any[]
function weir.list(items) end

---The same string, which is written to a field as bytes.
---@param text string
---@return string
function weir.bytes(text) end

---Writes a line to weir's log, with rows and tables as JSON.
function weir.log(...) end

weir.json = {}

---@param text string|weir.Null|nil
---@return any
function weir.json.decode(text) end

---@return string
function weir.json.encode(value) end

---An exact number, rounded to `scale` places if that is given.
---@param value weir.Number
---@param scale? integer
---@param rounding? weir.Rounding
---@return weir.Decimal
function weir.decimal(value, scale, rounding) end

---@class weir.Decimal
---@operator add(weir.Number): weir.Decimal
---@operator sub(weir.Number): weir.Decimal
---@operator mul(weir.Number): weir.Decimal
---@operator div(weir.Number): weir.Decimal
---@operator mod(weir.Number): weir.Decimal
---@operator unm: weir.Decimal
---@operator concat(weir.Number): string
local Decimal = {}

---@param scale? integer
---@param rounding? weir.Rounding
---@return weir.Decimal
function Decimal:round(scale, rounding) end

---@param divisor weir.Number
---@param scale? integer
---@param rounding? weir.Rounding
---@return weir.Decimal
function Decimal:div(divisor, scale, rounding) end

---@param other weir.Number
---@return -1|0|1
function Decimal:compare(other) end

---@return number
function Decimal:tonumber() end

weir.time = {}

---@return string
function weir.time.now() end

---Seconds since 1970.
---@param time weir.Time
---@param zone? string
---@return number
function weir.time.epoch(time, zone) end

---@param time weir.Time
---@param zone? string
---@return string
function weir.time.date(time, zone) end

---@param time weir.Time
---@param zone? string
---@return string
function weir.time.timestamp(time, zone) end

---A timestamp with its offset.
---@param time weir.Time
---@param zone? string
---@return string
function weir.time.zoned(time, zone) end

---@param time weir.Time
---@param seconds number
---@return string
function weir.time.add(time, seconds) end

---@param time weir.Time
---@param pattern string Such as "yyyy-MM-dd HH:mm".
---@param zone? string
---@return string
function weir.time.format(time, pattern, zone) end

---@param text string
---@param pattern string
---@param zone? string
---@return string
function weir.time.parse(text, pattern, zone) end

---Called for each record that has no handler of its own. Returns the row, or nil to drop it.
---@type fun(row: weir.Row, meta: weir.Meta): weir.Row|table|nil
on_record = nil

---Called for every operation but delete.
---@type fun(row: weir.Row, meta: weir.Meta): weir.Row|table|nil
on_upsert = nil

---@type fun(row: weir.Row, meta: weir.Meta): weir.Row|table|nil
on_delete = nil

---Returns false to drop the truncate.
---@type fun(meta: weir.Meta): boolean?
on_truncate = nil

---@class weir.Op
---@field op weir.Operation
---@field table string
---@field key string[]
---@field row weir.Row
---@field old weir.Row?

---What the methods of a transaction raise.
---@class weir.SqlError
---@field sqlstate string
---@field message string

---@class weir.Transaction
local Transaction = {}

---Writes the operations as the destination would with no script.
---@param ops weir.Op[]
function Transaction:write(ops) end

---@param sql string With a ? for each further argument.
---@param ... weir.Value
function Transaction:exec(sql, ...) end

---@param sql string With a ? for each further argument.
---@param ... weir.Value
---@return weir.Row[]
function Transaction:query(sql, ...) end

---In a SQL destination, replaces the default write inside the batch's transaction.
---@type fun(ops: weir.Op[], tx: weir.Transaction)
on_write = nil
