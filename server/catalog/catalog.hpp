#pragma once

#include <map>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "routing/changes.hpp"
#include "server/json.hpp"

namespace server {

// The first byte of a record's stored key.
enum class Kind : char {
  global_parameter = 'g',
  internal = 'i',
  vhost_limits = 'l',
  policy = 'o',
  operator_policy = 'O',
  permission = 'p',
  topic_permission = 't',
  user = 'u',
  vhost = 'v',
};

// A part that its kind has no use for is empty. A permission's `name` is its user's.
struct RecordKey {
  Kind kind{};
  std::string vhost;
  std::string name;
  std::string exchange;

  auto operator<=>(const RecordKey&) const = default;
};

inline RecordKey user_key(std::string name) { return {Kind::user, {}, std::move(name)}; }
inline RecordKey vhost_key(std::string name) { return {Kind::vhost, std::move(name)}; }
inline RecordKey last_host_id_key() { return {Kind::internal, {}, "last-host-id"}; }
inline RecordKey global_key(std::string name) {
  return {Kind::global_parameter, {}, std::move(name)};
}

// The records of work that takes several writes, and is taken up again after a crash.
inline RecordKey deletion_key(std::string vhost) {
  return {Kind::internal, std::move(vhost), "deletion"};
}
inline RecordKey import_key() { return {Kind::internal, {}, "import"}; }

struct StoredKey {
  RecordKey key;  // As much of it as could be read.
  bool is_well_formed = false;
};
StoredKey decode_record_key(std::string_view stored);

// Changes that are made as one. An empty value deletes.
using Edits = std::map<RecordKey, std::optional<Json>>;

std::vector<routing::Change> to_changes(const Edits& edits);

// Users, virtual hosts, permissions, policies and parameters: all that the node knows apart from
// its hosts' topologies. Each is a JSON object that records.hpp has checked. This is the copy in
// memory, which any thread may read; Administration changes it.
class Catalog {
 public:
  // Throws std::runtime_error if a record is damaged.
  explicit Catalog(const std::vector<routing::SetRecord>& stored);

  bool empty() const;
  bool contains(const RecordKey& key) const;
  std::optional<Json> find(const RecordKey& key) const;
  // In order of key. Each argument that is given must match.
  std::vector<RecordKey> keys(Kind kind, const std::optional<std::string>& vhost = {},
                              const std::optional<std::string>& name = {}) const;
  std::vector<Json> list(Kind kind, const std::optional<std::string>& vhost = {},
                         const std::optional<std::string>& name = {}) const;
  std::size_t count(Kind kind) const;

  void apply(const Edits& edits);

 private:
  template <typename Visit>
  void visit(Kind kind, const std::optional<std::string>& vhost,
             const std::optional<std::string>& name, Visit visit) const;

  mutable std::shared_mutex mutex_;
  std::map<Kind, std::map<RecordKey, Json>> records_;
};

}  // namespace server
