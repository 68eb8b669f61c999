#include "server/catalog/catalog.hpp"

#include <mutex>

#include "server/catalog/stored_record.hpp"

namespace server {

StoredKey decode_record_key(std::string_view stored) {
  amqp::Reader in{stored};
  const auto part = [&] { return std::string{in.short_string()}; };
  RecordKey key{static_cast<Kind>(in.u8()), part(), part(), part()};
  return {std::move(key), in.complete()};
}

std::vector<routing::Change> to_changes(const Edits& edits) {
  std::vector<routing::Change> changes;
  for (const auto& [key, value] : edits) {
    amqp::Writer name;
    name.u8(static_cast<std::uint8_t>(key.kind));
    name.short_string(key.vhost).short_string(key.name).short_string(key.exchange);
    changes.emplace_back(
        routing::SetRecord{name.str(), value ? std::optional{text_of(*value)} : std::nullopt});
  }
  return changes;
}

Catalog::Catalog(const std::vector<routing::SetRecord>& stored) {
  for (const routing::SetRecord& record : stored) {
    const auto [key, is_well_formed] = decode_record_key(record.key);
    try {
      if (!is_well_formed) throw Invalid("its key is malformed");
      Json value = parse_json(record.value.value_or(""));
      check_stored_record(key, value);
      records_[key.kind].emplace(key, std::move(value));
    } catch (const Invalid& mistake) {
      throw std::runtime_error(fmt::format(
          "a stored user, virtual host, permission or policy is damaged: {}", mistake.what()));
    }
  }
}

bool Catalog::empty() const {
  const std::shared_lock lock{mutex_};
  return records_.empty();
}

bool Catalog::contains(const RecordKey& key) const {
  const std::shared_lock lock{mutex_};
  const auto of_kind = records_.find(key.kind);
  return of_kind != records_.end() && of_kind->second.contains(key);
}

std::optional<Json> Catalog::find(const RecordKey& key) const {
  const std::shared_lock lock{mutex_};
  const auto of_kind = records_.find(key.kind);
  if (of_kind == records_.end()) return std::nullopt;
  const auto found = of_kind->second.find(key);
  if (found == of_kind->second.end()) return std::nullopt;
  return std::optional<Json>{std::in_place, found->second};
}

template <typename Visit>
void Catalog::visit(Kind kind, const std::optional<std::string>& vhost,
                    const std::optional<std::string>& name, Visit visit) const {
  const std::shared_lock lock{mutex_};
  const auto of_kind = records_.find(kind);
  if (of_kind == records_.end()) return;
  const RecordKey first{kind, vhost.value_or(""), vhost ? name.value_or("") : ""};
  for (auto entry = of_kind->second.lower_bound(first); entry != of_kind->second.end(); ++entry) {
    const bool name_fits = !name || entry->first.name == *name;
    if (vhost && (entry->first.vhost != *vhost || !name_fits)) return;
    if (name_fits) visit(entry->first, entry->second);
  }
}

std::vector<RecordKey> Catalog::keys(Kind kind, const std::optional<std::string>& vhost,
                                     const std::optional<std::string>& name) const {
  std::vector<RecordKey> found;
  visit(kind, vhost, name, [&](const RecordKey& key, const Json&) { found.push_back(key); });
  return found;
}

std::vector<Json> Catalog::list(Kind kind, const std::optional<std::string>& vhost,
                                const std::optional<std::string>& name) const {
  std::vector<Json> found;
  visit(kind, vhost, name, [&](const RecordKey&, const Json& value) { found.push_back(value); });
  return found;
}

std::size_t Catalog::count(Kind kind) const {
  const std::shared_lock lock{mutex_};
  const auto of_kind = records_.find(kind);
  return of_kind == records_.end() ? 0 : of_kind->second.size();
}

void Catalog::apply(const Edits& edits) {
  const std::lock_guard lock{mutex_};
  for (const auto& [key, value] : edits) {
    if (value) {
      records_[key.kind][key] = *value;
    } else {
      records_[key.kind].erase(key);
    }
  }
}

}  // namespace server
