-- For wrk. Arguments: a file that holds the whole request, and a prefix if each call is to have a new key.
local whole, first_line, rest, prefix
local count = 0

local function keyed_request()
  count = count + 1
  return first_line .. "Idempotency-Key: " .. prefix .. count .. "\r\n" .. rest
end

function init(args)
  whole = assert(io.open(args[1], "rb")):read("*a")
  first_line, rest = whole:match("^(.-\r\n)(.*)$")
  prefix = args[2]
  wrk.format = function() return whole end
  if prefix then request = keyed_request end
end

function done(summary, latency)
  local e = summary.errors
  print(string.format('{"calls":%d,"rate":%f,"errors":%d,"p50":%d,"p99":%d}', summary.requests,
    summary.requests * 1e6 / summary.duration, e.connect + e.read + e.write + e.status + e.timeout,
    latency:percentile(50), latency:percentile(99)))
end
