local NOT_NULL_VIOLATION = "23502"

-- Writes all of the ops or none. Returns the error if it is one to set aside.
local function try(tx, ops)
  tx:exec("SAVEPOINT attempt")
  local ok, err = pcall(tx.write, tx, ops)
  if not ok and err.sqlstate ~= NOT_NULL_VIOLATION then error(err) end
  if not ok then tx:exec("ROLLBACK TO SAVEPOINT attempt") end
  tx:exec("RELEASE SAVEPOINT attempt")
  return not ok and err
end

function on_write(ops, tx)
  if not try(tx, ops) then return end

  tx:exec("CREATE TABLE IF NOT EXISTS dead_letters (record text, sqlstate text, message text)")
  for _, op in ipairs(ops) do
    local err = try(tx, {op})
    if err then
      tx:exec("INSERT INTO dead_letters (record, sqlstate, message) VALUES (?, ?, ?)",
        weir.json.encode(op), err.sqlstate, err.message)
    end
  end
end
