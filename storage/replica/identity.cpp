#include "storage/replica/identity.hpp"

#include <fmt/core.h>

#include "routing/core/mixing.hpp"
#include "storage/check/file.hpp"
#include "storage/replica/plain_file.hpp"

namespace storage {
namespace {

std::string encoded(const Identity& identity) {
  amqp::Writer out;
  out.short_string(identity.member).short_string(identity.cluster);
  out.short_string(identity.cluster_name).u64(identity.epoch);
  out.short_string(identity.leader_host).u16(identity.leader_port);
  return out.u64(routing::stable_hash(out.view())).str();
}

}  // namespace

std::optional<Identity> Identity::read(const std::filesystem::path& file) {
  const check::File stored{file};
  if (!stored.exists()) return std::nullopt;
  const std::string bytes = stored.read(0, 2 * routing::kib);
  amqp::Reader in{bytes};
  const auto text = [&] { return std::string{in.short_string()}; };
  Identity identity{text(), text(), text(), in.u64(), text(), in.u16()};
  if (encoded(identity) != bytes) throw DamageError(fmt::format("{} is damaged", file.string()));
  return identity;
}

void Identity::write(const std::filesystem::path& file) const {
  const std::filesystem::path draft = file.string() + ".new";
  const PlainFile out{draft, O_WRONLY | O_CREAT | O_TRUNC};
  out.write(0, encoded(*this));
  out.sync();
  rename_durably(draft, file);
}

void require_single_node(const std::filesystem::path& root) {
  const auto identity = Identity::read(root / "MEMBER");
  if (!identity || identity->cluster.empty()) return;
  throw StorageError(fmt::format(
      "cannot use data directory {}: it is a member of the cluster '{}', and must not change by "
      "itself; serve it with --cluster-etcd, or see `leveret detach`",
      root.string(), identity->cluster_name));
}

}  // namespace storage
