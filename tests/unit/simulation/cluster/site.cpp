#include "tests/unit/simulation/cluster/site.hpp"

#include "tests/unit/expect.hpp"

namespace tests::simulation::replication {
namespace {

// Gives `use` each whole message among the first of the bytes, as a read from a socket might.
void take_some(std::string& bytes, Random& random, auto use) {
  const std::string arrived =
      bytes.substr(0, random.percent(70) ? bytes.size() : random.below(bytes.size() + 1));
  std::string_view rest = arrived;
  while (const auto message = take_message(rest)) use(*message);
  bytes.erase(0, arrived.size() - rest.size());
}

}  // namespace

void Commons::note_commit(EntryNumber number, const std::string& value) {
  expect(confirmed.try_emplace(number, value).second, "entry {} is committed twice", number);
  ++counts["commits"];
}

Site::Site(std::string name, std::uint64_t seed, Commons& commons)
    : machine(seed, commons.faults),
      commons_(commons),
      disk_([this](storage::Settings& settings) {
        machine.install(settings);
        settings.memory = 192 * routing::kib;
        settings.log_kept = 32 * routing::kib;
        settings.warn = [](const std::string& /*torn_end*/) {};
      }),
      self_{{}, std::move(name), "host", 1} {}

void Site::start() {
  replica_.emplace(disk_.settings(), std::to_string(++commons_.last_id));
  self_.id = replica_->identity().member;
  lease_ = ++commons_.last_id;
  last_led_ = 0;
  ++commons_.counts["starts"];
}

void Site::stop() {
  stand_down();
  replica_.reset();
}

void Site::stand_down() {
  cut_link();
  receiver_.reset();
  wire_.reset();
  for (const Shipment& shipment : shipments_) shipment.wire->is_cut = true;
  shipments_.clear();
  quorum_.reset();
  written_.reset();
  serves_ = false;
}

void Site::cut_link() const {
  if (wire_) wire_->is_cut = true;
}

Presence Site::presence() const {
  const storage::Identity identity = replica_.value().identity();
  Presence presence{self_, commons_.terms, identity.cluster, identity.epoch};
  if (!quorum_ && !receiver_ && seen_revision_ == 0) presence.last = replica_->log().last();
  return presence;
}

void Site::coordinate(const View& view, const std::vector<Site*>& sites) {
  seen_revision_ = view.revision;
  if (!view.charter) {
    stand_down();
    const Bid bid = bid_to_found(view, presence(), /*has_waited=*/true, "cluster");
    replica_.value().set_identity(replica_->identity());
    if (bid.charter) commons_.requests.push_back({0, *bid.charter, lease_});
    return;
  }
  const Charter& charter = *view.charter;
  expect(!misfit(charter, presence()), "a member does not fit");
  if (quorum_ && quorum_->charter().epoch == charter.epoch) return amend(view);
  if (quorum_) stand_down();
  if (view.leader_lease == lease_ && charter.epoch > last_led_) return take_office(view);
  for (Site* const other : sites) {
    // As the broker does while etcd is down, it also tries a leader that may be deposed.
    if (other != this && other->leads() && (!wire_ || wire_->is_cut)) connect_to(*other, charter);
  }
  if (view.leader_lease != 0) return;
  if (const Bid bid = bid_to_lead(view, presence()); bid.charter) {
    commons_.requests.push_back({view.revision, *bid.charter, lease_});
  }
}

void Site::take_office(const View& view) {
  stand_down();
  storage::Replica& replica = replica_.value();
  const Charter& charter = view.charter.value();
  last_led_ = charter.epoch;
  if (charter.epoch < replica.identity().epoch) return;
  replica.set_identity({self_.id, charter.id, "name", charter.epoch});
  replica.found(charter.epoch);
  quorum_.emplace(view, replica.append(charter.epoch, storage::Batch{}).number, commons_.now);
  replica.sync();
  committed_ = replica.applied().number;
  ++commons_.counts["epochs"];
}

void Site::amend(const View& view) {
  Quorum& quorum = quorum_.value();
  quorum.note_present(view.present);
  if (view.charter != quorum.charter()) {
    expect(view.charter == quorum.proposal(commons_.now), "the charter has changed by itself");
    quorum.accept();
    ++commons_.counts["amendments"];
  }
  quorum.release_late_joiners(commons_.now);
  if (const auto& wanted = quorum.proposal(commons_.now)) {
    commons_.requests.push_back({view.revision, *wanted});
  }
}

void Site::connect_to(Site& leader, const Charter& charter) {
  if (leader.quorum_.value().admit(self_, commons_.now)) return;
  leader.shipments_.remove_if([this](const Shipment& old) { return old.member.id == self_.id; });
  wire_ = std::make_shared<Wire>();
  leader.shipments_.emplace_back(leader, self_, wire_);
  receiver_.emplace(replica_.value(), storage::Identity{self_.id, charter.id, "name"},
                    [] { return 0; });
  amqp::Writer out;
  receiver_->say_hello(out);
  wire_->to_leader = out.str();
}

void Site::begin_write(const std::string& value) {
  if (!serves_ || written_) return;
  const EntryNumber number = replica_.value().log().last().number + 1;
  storage::Batch batch;
  batch.put(fmt::format("x{}", number), value);
  replica_->append(quorum_.value().charter().epoch, batch);
  quorum_->demand(number, batch.bytes(), commons_.now);
  written_ = value;
  is_synced_ = false;
}

void Site::advance_write() {
  if (!quorum_) return;
  storage::Replica& replica = replica_.value();
  if (!std::exchange(is_synced_, true)) return replica.sync();
  if (!quorum_->is_met()) return;
  committed_ = replica.log().last().number;
  if (written_) commons_.note_commit(committed_, std::exchange(written_, std::nullopt).value());
  replica.apply_through(committed_);
  if (std::exchange(serves_, true)) return;

  // A leader that was deposed after its first round may lack what its successor has committed.
  const auto stored = contents();
  for (const auto& [number, value] : commons_.confirmed) {
    const bool is_deposed = !commons_.etcd.charter || commons_.etcd.charter->epoch > last_led_;
    if (number > committed_ && is_deposed) break;
    expect(stored.contains(number) && stored.at(number) == value, "{} leads without entry {}",
           self_.name, number);
  }
}

void Site::ship(Random& random) {
  if (shipments_.empty()) return;
  const auto shipment = random.place_in(shipments_);
  try {
    if (shipment->wire->is_cut) throw LinkError("cut");
    ship(*shipment, random);
  } catch (const Deposed&) {
    ++commons_.counts["leaders deposed by a follower"];
    stand_down();
  } catch (const LinkError&) {
    shipment->wire->is_cut = true;
    quorum_.value().note_gone(shipment->member.id, commons_.now);
    shipments_.erase(shipment);
  }
}

void Site::ship(Shipment& shipment, Random& random) {
  Quorum& quorum = quorum_.value();
  amqp::Writer out;
  take_some(shipment.wire->to_leader, random, [&](const Message& message) {
    if (const auto ack = shipment.shipper.receive(message, out))
      quorum.note_ack(shipment.member.id, *ack, commons_.now);
  });
  shipment.shipper.fill(out, {quorum.round(), committed_});
  shipment.wire->to_follower += out.view();
}

void Site::follow(Random& random) {
  if (!receiver_) return;
  amqp::Writer out;
  try {
    take_some(wire_->to_follower, random, [&](const Message& message) {
      const EntryNumber last = replica_.value().log().last().number;
      receiver_->receive(message, out);
      const auto* const start = std::get_if<Start>(&message);
      if (start != nullptr && !start->common) ++commons_.counts["checkpoints"];
      if (start != nullptr && start->common.value_or(last) < last) ++commons_.counts["tails cut"];
    });
  } catch (const LinkError&) {
    return cut_link();
  }
  wire_->to_leader += out.view();
  receiver_->apply_committed();
}

std::map<EntryNumber, std::string> Site::contents() {
  std::map<EntryNumber, std::string> found;
  storage::Database::View{replica_.value().vault().database()}.scan(
      "x", "y", [&](std::string_view key, std::string_view value) {
        found.emplace(std::stoull(std::string{key.substr(1)}), value);
        return true;
      });
  return found;
}

}  // namespace tests::simulation::replication
