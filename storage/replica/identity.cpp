#include "storage/replica/identity.hpp"

#include <fmt/core.h>

#include "storage/fields.hpp"
#include "storage/layout.hpp"
#include "storage/plain_file.hpp"
#include "storage/replica/log_segment.hpp"
#include "storage/rocks/suspect_file.hpp"

namespace storage {
namespace {

std::string encoded(const Identity& identity) {
  amqp::Writer out;
  out.short_string(identity.member).short_string(identity.cluster);
  out.short_string(identity.cluster_name).u64(identity.epoch);
  out.short_string(identity.leader_host).u16(identity.leader_port);
  return with_checksum(out);
}

}  // namespace

std::optional<Identity> Identity::read(const std::filesystem::path& file) {
  const SuspectFile stored{file};
  if (!stored.exists()) return std::nullopt;
  const std::string bytes = stored.read(0, 2 * routing::kib);
  amqp::Reader in{bytes};
  const auto text = [&] { return std::string{in.short_string()}; };
  Identity identity{text(), text(), text(), in.u64(), text(), in.u16()};
  if (encoded(identity) != bytes) throw DamageError(fmt::format("{} is damaged", file.string()));
  return identity;
}

void Identity::write(const std::filesystem::path& file) const {
  replace_durably(file, encoded(*this));
}

bool has_commit_log(const std::filesystem::path& root) {
  std::error_code ignored;
  return std::filesystem::is_directory(root / layout::store, ignored) &&
         !segments_in(root / layout::store).empty();
}

void require_single_node(const std::filesystem::path& root) {
  const auto identity = Identity::read(root / layout::identity);
  if (identity && !identity->cluster.empty()) {
    throw StorageError(fmt::format(
        "cannot use data directory {}: it is a member of the cluster '{}', and must not change by "
        "itself; serve it with --cluster-etcd, or see `leveret detach`",
        root.string(), identity->cluster_name));
  }
  if (has_commit_log(root)) {
    throw StorageError(fmt::format(
        "cannot use data directory {}: its file MEMBER is gone, but its latest commits are only in "
        "the cluster's log; `leveret detach` saves them",
        root.string()));
  }
}

}  // namespace storage
