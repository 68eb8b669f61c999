#include "storage/engine.hpp"

#include "storage/backlog_reader.hpp"
#include "storage/backup.hpp"
#include "storage/records.hpp"
#include "storage/replica/identity.hpp"
#include "storage/sweeper.hpp"

namespace storage {
namespace {

using routing::Space;

Space space_of(const routing::Change& change) {
  return std::visit(
      [](const auto& one) {
        if constexpr (requires { one.space; }) return one.space;
        return Space::durable;
      },
      change);
}

}  // namespace

struct Engine::SpaceWriter {
  SpaceWriter(Database& store, BodyId& last_body_id)
      : database(store), builder(database, last_body_id), sweeper(database, builder) {}

  Database& database;
  BatchBuilder builder;
  Sweeper sweeper;
};

Engine::Engine(Settings settings)
    : own_vault_(std::make_unique<Vault>(std::move(settings))), vault_(*own_vault_) {
  require_single_node(vault_.directory.root());
  vault_.open();
  take_up();
  vault_.witness().note_commit(commit_number_);
}

Engine::Engine(Vault& vault, std::shared_ptr<routing::Allowances> allowances)
    : vault_(vault), allowances_(std::move(allowances)) {
  std::error_code ignored;
  std::filesystem::remove_all(vault.directory.spill(), ignored);
  take_up();
}

void Engine::take_up() {
  durable_ = std::make_unique<SpaceWriter>(vault_.database(), last_body_id_);
  last_body_id_ = read_number(durable_->database, Key{Tag::last_body_id});
  commit_number_ = read_number(durable_->database, Key{Tag::commit_number});
  durable_->builder.bodies().erase_unfinished();
  durable_->builder.write(/*sync=*/false);
}

Engine::~Engine() = default;

routing::Recovered Engine::recover(HostId host) const {
  routing::Recovered recovered;
  const Database::View view{durable_->database};
  for (const Tag tag : {Tag::exchange, Tag::queue, Tag::binding, Tag::lane, Tag::seen_summary,
                        Tag::group, Tag::stream, Tag::cursor, Tag::last_queue_id}) {
    const Key prefix{tag, host};
    view.scan(prefix, past(prefix), [&](std::string_view key, std::string_view value) {
      recover_entry(key, value, recovered);
      return true;
    });
  }
  return recovered;
}

std::vector<routing::SetRecord> Engine::records() const {
  std::vector<routing::SetRecord> found;
  const Key prefix{Tag::record};
  Database::View{durable_->database}.scan(
      prefix, past(prefix), [&](std::string_view key, std::string_view value) {
        found.push_back({std::string{key.substr(sizeof(Tag))}, std::string{value}});
        return true;
      });
  return found;
}

routing::Page Engine::read(HostId host, const routing::Read& request) const {
  const SpaceWriter* const spill = spill_;
  return read_page(durable_->database, spill == nullptr ? nullptr : &spill->database, host, request,
                   *allowances_);
}

Engine::SpaceWriter& Engine::writer_of(Space space) {
  if (space == Space::durable) return *durable_;
  if (!spill_owner_) {
    spill_database_ = std::make_unique<Database>(space, vault_.directory.spill(), vault_.settings);
    spill_owner_ = std::make_unique<SpaceWriter>(*spill_database_, last_body_id_);
    spill_ = spill_owner_.get();
  }
  return *spill_owner_;
}

void Engine::commit(std::span<const HostChanges> batches) {
  for (const auto& [host, changes] : batches) {
    for (const routing::Change& change : changes.list) {
      SpaceWriter& target = writer_of(space_of(change));
      target.builder.add(host, change);
      if (const auto* discard = std::get_if<routing::Discard>(&change)) {
        target.sweeper.add(host, *discard);
      }
    }
  }
  if (BatchBuilder& builder = durable_->builder; !builder.batch().empty()) {
    builder.put_number(Key{Tag::commit_number}, ++commit_number_);
    const auto started = std::chrono::steady_clock::now();
    builder.write(/*sync=*/true);
    sync_times_.add(std::chrono::steady_clock::now() - started);
    if (!is_replicated()) vault_.witness().note_commit(commit_number_);
  } else if (is_replicated()) {
    // Nothing is written, but the followers show that this node still leads.
    durable_->database.write(builder.batch(), /*sync=*/true);
  }
  if (spill_owner_) spill_owner_->builder.write(/*sync=*/false);
}

bool Engine::has_sweeping() const {
  return durable_->sweeper.has_work() || (spill_owner_ && spill_owner_->sweeper.has_work());
}

void Engine::sweep() { (durable_->sweeper.has_work() ? durable_ : spill_owner_)->sweeper.step(); }

std::uint64_t Engine::back_up(const std::filesystem::path& target, std::uint64_t spare) {
  return storage::back_up(durable_->database, target, spare);
}

void Engine::reclaim_space() {
  const bool disk_is_low = allowances_->disk_is_low;
  if (!is_replicated()) durable_->database.reclaimer().reclaim_space(disk_is_low);
  if (SpaceWriter* const spill = spill_) spill->database.reclaimer().reclaim_space(disk_is_low);
}

void Engine::stop_background_work() {
  if (!is_replicated()) durable_->database.stop_background_work();
  if (SpaceWriter* const spill = spill_) spill->database.stop_background_work();
}

}  // namespace storage
