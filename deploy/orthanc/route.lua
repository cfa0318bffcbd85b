-- Sends each new radiograph to scolionode, which picks out the frontal spines itself. In Orthanc's configuration:
--
--   "DicomModalities": {"scolio": ["SCOLIO", "127.0.0.1", 11112]},
--   "LuaScripts": ["/etc/orthanc/route.lua"],
--   "LuaHeartBeatPeriod": 60

local NODE = 'scolio'    -- the key in DicomModalities
local NODE_AE = 'SCOLIO'
local MODALITIES = {CR = true, DX = true, DR = true, RG = true}
local GIVE_UP_SECONDS = 24 * 3600

-- Orthanc does not repeat a failed transfer, so this does: all of them as soon as any film gets through and, from
-- Orthanc 1.11.1, one at each heartbeat. A restart of Orthanc forgets them; `scolionode fetch` catches up after one.
local sending, failed = {}, {}

local function send(film)
  local request = DumpJson({Resources = {film.id}, Synchronous = false}, true)
  local answer = RestApiPost('/modalities/' .. NODE .. '/store', request)
  if answer then
    sending[ParseJson(answer).ID] = film
  end
end

local function sendAgain(count)
  for _ = 1, math.min(count, #failed) do
    local film = table.remove(failed, 1)
    if os.time() - film.since < GIVE_UP_SECONDS then
      send(film)
    end
  end
end

function OnStoredInstance(instanceId, tags, metadata, origin)
  if MODALITIES[tags.Modality] and origin.RemoteAet ~= NODE_AE then
    send({id = instanceId, since = os.time()})
  end
end

function OnJobSuccess(jobId)
  if sending[jobId] then
    sending[jobId] = nil
    sendAgain(#failed)
  end
end

function OnJobFailure(jobId)
  failed[#failed + 1] = sending[jobId]
  sending[jobId] = nil
end

function OnHeartBeat()
  sendAgain(1)
end
