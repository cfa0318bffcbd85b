-- Sends each new radiograph to scolionode, which picks out the spines itself, and deletes the results that the node
-- withdraws. In Orthanc's configuration:
--
--   "DicomModalities": {"scolio": ["SCOLIO", "127.0.0.1", 11112]},
--   "LuaScripts": ["/etc/orthanc/route.lua"],
--   "LuaHeartBeatPeriod": 60

local NODE = 'scolio'    -- the key in DicomModalities
local NODE_AE = 'SCOLIO'
-- Many X-ray units store a stitched image as OT or SC. So do document scanners: remove the two if yours do not stitch.
local MODALITIES = {CR = true, DX = true, DR = true, RG = true, OT = true, SC = true}
-- Enhanced, Comprehensive and Comprehensive 3D SR: a viewer saves a Cobb line that a person has moved as one of these.
local VIEWER_REPORTS = {
  ['1.2.840.10008.5.1.4.1.1.88.22'] = true,
  ['1.2.840.10008.5.1.4.1.1.88.33'] = true,
  ['1.2.840.10008.5.1.4.1.1.88.34'] = true,
}
-- The node's report in its two classes, its picture, presentation state and PDF. Nothing of another class is deleted.
local RESULTS = {
  ['1.2.840.10008.5.1.4.1.1.88.33'] = true,
  ['1.2.840.10008.5.1.4.1.1.88.34'] = true,
  ['1.2.840.10008.5.1.4.1.1.7'] = true,
  ['1.2.840.10008.5.1.4.1.1.11.1'] = true,
  ['1.2.840.10008.5.1.4.1.1.104.1'] = true,
}
local KEY_OBJECT_SELECTION = '1.2.840.10008.5.1.4.1.1.88.59'
local REJECTED_FOR_QUALITY = '113001'
local GIVE_UP_SECONDS = 24 * 3600
local MOST_BROKEN_TRANSFERS = 5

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

-- An outage or a full disk (status A7xx) passes. Statuses A9xx and Cxxx refuse the film itself, for good.
local function isWorthAnotherTry(film, details)
  local status = details:upper():match('DIMSE STATUS 0X(%x%x)') or ''
  if status == 'A7' or details:find('connecting to AET') then
    return true
  end
  film.broken = film.broken + 1
  return status ~= 'A9' and status:sub(1, 1) ~= 'C' and film.broken < MOST_BROKEN_TRANSFERS
end

local function isMadeByNode(tags)
  return tags.ManufacturerModelName == 'scolionode'
end

-- By STOW-RS, which is a plugin, the node has no AE title.
local function isNodesRejectionNote(tags, origin)
  local title = (tags.ConceptNameCodeSequence or {})[1] or {}
  return (origin.RemoteAet == NODE_AE or origin.RequestOrigin == 'Plugins') and isMadeByNode(tags)
    and tags.SOPClassUID == KEY_OBJECT_SELECTION and title.CodeValue == REJECTED_FOR_QUALITY
end

-- The object itself says whether it is a result: the note's word is not taken for it.
local function deleteResult(uid, studyUid)
  for _, found in ipairs(ParseJson(RestApiPost('/tools/lookup', uid) or '[]')) do
    local tags = found.Type == 'Instance' and ParseJson(RestApiGet(found.Path .. '/simplified-tags') or '{}') or {}
    if isMadeByNode(tags) and RESULTS[tags.SOPClassUID] and tags.StudyInstanceUID == studyUid then
      RestApiDelete(found.Path)
    end
  end
end

-- Orthanc does not hide what a note lists, as an archive that follows IHE IOCM does. The spent note goes too.
local function obey(noteId, note)
  for _, item in ipairs(note.ContentSequence or {}) do
    for _, listed in ipairs(item.ReferencedSOPSequence or {}) do
      deleteResult(listed.ReferencedSOPInstanceUID, note.StudyInstanceUID)
    end
  end
  RestApiDelete('/instances/' .. noteId)
end

function OnStoredInstance(instanceId, tags, metadata, origin)
  if isNodesRejectionNote(tags, origin) then
    return obey(instanceId, tags)
  end
  -- The node's own picture is an OT image too.
  local isResult = origin.RemoteAet == NODE_AE or isMadeByNode(tags)
  local isFilm = MODALITIES[tags.Modality] and tags.Rows
  if (isFilm or VIEWER_REPORTS[tags.SOPClassUID]) and not isResult then
    send({id = instanceId, since = os.time(), broken = 0})
  end
end

function OnJobSuccess(jobId)
  if sending[jobId] then
    sending[jobId] = nil
    sendAgain(#failed)
  end
end

function OnJobFailure(jobId)
  local film = sending[jobId]
  sending[jobId] = nil
  if film then
    local job = RestApiGet('/jobs/' .. jobId)
    if isWorthAnotherTry(film, job and ParseJson(job).ErrorDetails or '') then
      failed[#failed + 1] = film
    end
  end
end

function OnHeartBeat()
  sendAgain(1)
end
