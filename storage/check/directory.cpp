#include "storage/check/directory.hpp"

#include "storage/engine.hpp"

namespace storage::check {
namespace {

namespace fs = std::filesystem;

// Inside the folder of a repair.
constexpr const char* new_parts = "new";

// Commits what it is given, a few megabytes at a time.
class StoreWriter {
 public:
  explicit StoreWriter(const fs::path& directory)
      : engine_({.directory = directory,
                 .memory = 24 * routing::mib,
                 .warn = [](const std::string& /*warning*/) {}}) {}

  void add(HostId host, routing::Change change) {
    bytes_ += sizeof change;
    if (const auto* chunk = std::get_if<routing::PutChunk>(&change)) {
      for (const routing::Slot& slot : chunk->slots) {
        bytes_ += sizeof slot + (slot.message ? slot.message->footprint() : 0);
      }
    }
    if (batches_.empty() || batches_.back().host != host) batches_.push_back({host, {}});
    batches_.back().changes.list.push_back(std::move(change));
    if (bytes_ >= 4 * routing::mib) commit();
  }

  void commit() {
    engine_.commit(batches_);
    batches_.clear();
    bytes_ = 0;
  }

 private:
  Engine engine_;
  std::vector<HostChanges> batches_;
  std::size_t bytes_ = 0;
};

void move_durably(const fs::path& from, const fs::path& to) {
  rename_durably(from, to);
  sync_directory(from.parent_path());
}

}  // namespace

Directory::Directory(const fs::path& root) : handle_(root) {
  const auto refuse = [&](std::string_view reason) {
    throw StorageError(fmt::format("cannot check {}: {}", root.string(), reason));
  };
  const bool has_format = SuspectFile{root / layout::format}.exists();
  if (!has_format && !SuspectFile{root / layout::witness}.exists() && !has_unfinished_repair()) {
    refuse("it is not a Leveret data directory");
  }
  if (!handle_.try_lock()) refuse("it is locked, so a broker has it in use");
  if (const unsigned version = DataDirectory::format_of(root); version > format_version) {
    refuse(fmt::format(
        "its format {} is newer than format {}, which this version reads. If no newer version has "
        "ever run on it, its FORMAT file is damaged: delete that, and check again",
        version, format_version));
  }
}

bool Directory::has_sound_format_file() const { return DataDirectory::format_of(path()) > 0; }

bool Directory::has_unfinished_repair() const {
  return fs::exists(path() / layout::unfinished_repair);
}

fs::path Directory::build_new_store(const std::function<void(const Keep&)>& fill) const {
  abandon_repair();
  // The broker makes both anew, and the new store needs the room.
  fs::remove_all(path() / layout::spill);
  fs::remove(path() / layout::ballast);
  fs::path target = path() / layout::repair_being_built / new_parts;
  StoreWriter writer{target};
  fill([&](HostId host, routing::Change change) { writer.add(host, std::move(change)); });
  writer.commit();
  return target;
}

void Directory::commit_repair(std::string_view report) const {
  replace_durably(path() / layout::repair_being_built / "REPORT", report);
  fs::create_directory(path() / layout::replaced_by_repairs);
  move_durably(path() / layout::repair_being_built, path() / layout::unfinished_repair);
}

void Directory::abandon_repair() const { fs::remove_all(path() / layout::repair_being_built); }

fs::path Directory::finish_repair() const {
  const fs::path repair = path() / layout::unfinished_repair;
  for (const char* const part : {layout::store, layout::witness, layout::format}) {
    if (!fs::exists(repair / new_parts / part)) continue;
    if (fs::exists(path() / part)) move_durably(path() / part, repair / part);
    move_durably(repair / new_parts / part, path() / part);
  }
  fs::remove_all(repair / new_parts);

  fs::create_directory(path() / layout::replaced_by_repairs);
  for (unsigned number = 1;; ++number) {
    fs::path kept = path() / layout::replaced_by_repairs / std::to_string(number);
    if (fs::exists(kept)) continue;
    move_durably(repair, kept);
    return kept;
  }
}

}  // namespace storage::check
