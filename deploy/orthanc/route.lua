-- Sends each new radiograph to scolionode, which picks out the frontal spines itself. In Orthanc's configuration:
--
--   "DicomModalities": {"scolio": ["SCOLIO", "127.0.0.1", 11112]},
--   "LuaScripts": ["/etc/orthanc/route.lua"],
--   "LuaHeartBeatPeriod": 60

local NODE = 'scolio'    -- the key in DicomModalities
local NODE_AE = 'SCOLIO'
local MODALITIES = {CR = true, DX = true}
local GIVE_UP_SECONDS = 24 * 3600

-- Orthanc does not repeat a failed transfer, so this does: with the next film and, from Orthanc 1.11.1, at each
-- heartbeat. A restart of Orthanc forgets both tables; `scolionode fetch` catches up after one.
local sending, failed = {}, {}

local function send(film)
  local request = DumpJson({Resources = {film.id}, Synchronous = false}, true)
  local answer = RestApiPost('/modalities/' .. NODE .. '/store', request)
  if answer then
    sending[ParseJson(answer).ID] = film
  end
end

local function sendFailed()
  local films = failed
  failed = {}
  for _, film in ipairs(films) do
    if os.time() - film.since < GIVE_UP_SECONDS then
      send(film)
    end
  end
end

function OnStoredInstance(instanceId, tags, metadata, origin)
  if MODALITIES[tags.Modality] and origin.RemoteAet ~= NODE_AE then
    send({id = instanceId, since = os.time()})
    sendFailed()
  end
end

function OnJobSuccess(jobId)
  sending[jobId] = nil
end

function OnJobFailure(jobId)
  failed[#failed + 1] = sending[jobId]
  sending[jobId] = nil
end

function OnHeartBeat()
  sendFailed()
end
