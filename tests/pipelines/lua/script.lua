-- A handler for each source table.
local on = {}

function on.rename(row)
  row.employee_id, row.emp_id = row.emp_id, nil
  row.text, row.body = row.body, nil
  row.ssn = nil
  row.region = params.region
  return row
end

function on.moves(row)
  row.copy = row.price
  row.a, row.b = row.b, row.a
  row.kinds = { weir.type(row.price), weir.type(row.huge), weir.type(row.none), weir.type(row.no) }
  return row
end

function on.nested(row)
  row.address.city, row.address.zip = row.address.city:upper(), nil
  table.remove(row.prices, 1)
  table.insert(row.lines, { n = 2 })
  row.lines[1].n = 0
  row.empty = weir.list()
  local later = {}
  row.later = later
  later.x = 1
  return row
end

function on.pairs(row)
  local out, names = {}, {}
  for name, value in pairs(row) do
    out[name:lower()] = value
    names[#names + 1] = name
  end
  out.names = table.concat(names, " ")
  return out
end

function on.fresh(row)
  return { id = row.id, text = row.body, total = row.n * 2 }
end

function on.careless(row)
  if row.how == "or" then row.body = row.body or weir.null end
  if row.how == "coalesce" then row.body = weir.coalesce(row.body, "") end
  if row.how == "other" then row.text = row.body or row.how end
  if row.how == "table" then return { id = row.id, size = #(row.body or "") } end
  if row.how == "drop" and not row.body then return nil end
  if row.how == "pcall" then pcall(weir.emit, { id = 1, body = row.body or "" }) end
  return row
end

function on.careful(row)
  if weir.has(row, "body") then row.size = #row.body end
  row.twice = row.id * 2
  if row.body then row.first = row.body:sub(1, 1) end
  return row
end

function on.route(row, meta)
  if row.id >= 100 then return nil end
  meta.table = row.id < 10 and "low" or "high"
  return row
end

function on.slug(row, meta)
  row.slug = row.name:lower()
  meta.key = { "slug" }
  return row
end

function on.soft(row, meta)
  if meta.op == weir.DELETE then meta.op, row.gone = weir.UPDATE, true end
  return row
end

function on.meta(row, meta)
  row.was, row.tag = meta.old.n, meta.attributes.tag
  meta.attributes.tag, meta.attributes.n = nil, 5
  meta.attributes["sdc.operation.type"] = weir.UPSERT
  meta.schema = "archive"
  table.insert(meta.key, "n")
  return row
end

function on.emit(row)
  for i = 1, 2 do
    row.part = i
    weir.emit(row, { table = "parts", key = { "id", "part" } })
  end
  weir.emit({ what = "seen" }, { op = weir.INSERT, lane = row.lane })
  row.part = nil
  return row
end

function on.module(row)
  local doc = weir.json.decode(row.doc)
  doc.b = weir.null
  return {
    doc = weir.json.encode(doc),
    total = weir.decimal(row.price) * 3 + "0.005",
    share = weir.decimal(1):div(3, 4),
    half = weir.decimal(1) / 2,
    cents = weir.decimal("2.675", 2),
    next = row.huge + 1,
    more = row.huge > 1,
    day = weir.time.date(row.at, "Asia/Tokyo"),
    epoch = weir.time.epoch(row.at),
    later = weir.time.add(row.at, 90.5),
    shown = weir.time.format(row.at, "d MMM yyyy"),
    read = weir.time.parse("31/12/2024", "dd/MM/yyyy"),
    first = weir.coalesce(nil, weir.null, false, 1),
  }
end

function on.mistake(row, meta)
  if row.id == 1 then row.n = row.n + 1 end
  if row.id == 2 then meta.tabel = "x" end
  if row.id == 3 then row.n = ("é"):sub(1, 1) end
  if row.id == 4 then meta.old.n = 1 end
  if row.id == 5 then row.n = { 1, nil, 3 } end
  return row.id ~= 6 and row or "row"
end

function on.numbers(row)
  local n = row.n
  return {
    near = tonumber(n) < -1 and math.sqrt(-n) > 1,
    whole = math.floor(n) .. " " .. math.ceil(n),
    rest = math.abs(n) .. " " .. math.fmod(n, 10) .. " " .. math.min(n, 0),
    text = string.format("%d%% %.2f|%022.1f|%-5.0f|%+5.0f|%.1e|%s", 5, n, n, n, -n, n, n),
  }
end

function on.json(row)
  function string.twice(text) return text .. text end
  if row.id == 1 then return { secret = row.doc.secret } end
  return { secret = weir.json.decode(row.doc).secret:twice():upper() }
end

function on_record(row, meta)
  return on[meta.table](row, meta)
end

function on_truncate(meta)
  return meta.table ~= "soft"
end
