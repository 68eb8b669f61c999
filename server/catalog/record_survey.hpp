#pragma once

#include <map>

#include "server/catalog/catalog.hpp"
#include "storage/check/report.hpp"
#include "storage/types.hpp"

namespace server {

// The catalog's part in `leveret check`: sorts the stored records into those that the broker can
// start with, and those that are reported lost.
class RecordSurvey {
 public:
  RecordSurvey(const std::vector<routing::SetRecord>& stored, storage::check::Report& report);

  // A host that has lost its record gets a new one, with a made-up name.
  std::string name_of(storage::HostId host);
  // The records of a sound store. Requires: name_of() has seen every host that has data.
  std::vector<routing::Change> finish();

 private:
  // Throws if the broker could not use it, or it refers to a record that is not kept.
  void check(const RecordKey& key, const Json& record);
  void keep(const RecordKey& key, const Json& record);

  storage::check::Report& report_;
  Edits kept_;
  Catalog catalog_{std::vector<routing::SetRecord>{}};  // The same, for the broker's own readers.
  std::map<std::uint32_t, std::string> host_names_;
};

}  // namespace server
