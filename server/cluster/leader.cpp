#include "server/cluster/leader.hpp"

#include <thread>

#include "server/address.hpp"
#include "server/cluster/protocol/shipper.hpp"
#include "server/log.hpp"

namespace server::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto between_beats = 200ms;
// A follower is dropped from the in-sync set long before. It may be syncing a whole checkpoint.
constexpr auto longest_silence_of_follower = 30s;
constexpr auto longest_write = 10s;

EntryNumber begin_epoch(storage::Replica& replica, Epoch epoch) {
  replica.found(epoch);
  const LogPosition first = replica.append(epoch, storage::Batch{});
  replica.sync();
  return first.number;
}

}  // namespace

struct Leader::Shipment {
  explicit Shipment(Member follower) : member(std::move(follower)) {}

  const Member member;
  Bell bell;
  bool speaks_for_member = false;  // Until a later link of the same member comes.
  std::atomic<bool> must_end = false;
  std::atomic<bool> has_ended = false;
  std::thread thread;
};

Leader::Leader(storage::Replica& replica, const View& view, std::function<void()> on_news)
    : replica_(replica),
      epoch_(view.charter.value().epoch),
      on_news_(std::move(on_news)),
      quorum_(view, begin_epoch(replica, epoch_), Clock::now()),
      committed_(replica.applied().number) {}

Leader::~Leader() {
  close("this node no longer leads");
  await_links();
}

void Leader::close(const std::string& reason) {
  const std::lock_guard lock{mutex_};
  if (!closed_for_) closed_for_ = reason;
  for (Shipment& shipment : shipments_) {
    shipment.must_end = true;
    shipment.bell.ring();
  }
  changed_.notify_all();
}

void Leader::await_links() {
  for (Shipment& shipment : shipments_) {
    if (shipment.thread.joinable()) shipment.thread.join();
  }
}

bool Leader::is_closed() const {
  const std::lock_guard lock{mutex_};
  return closed_for_.has_value();
}

void Leader::add_follower(const Member& member, Stream&& stream) {
  const std::lock_guard lock{mutex_};
  if (closed_for_) return;
  shipments_.remove_if([](Shipment& old) {
    if (old.has_ended) old.thread.join();
    return !old.thread.joinable();
  });
  Shipment& shipment = shipments_.emplace_back(member);
  shipment.thread = std::thread{[this, &shipment, stream = std::move(stream)]() mutable {
    pthread_setname_np(pthread_self(), "ship");
    run(shipment, std::move(stream));
    shipment.has_ended = true;
  }};
}

void Leader::run(Shipment& shipment, Stream&& stream) {
  try {
    Link link{std::move(stream), shipment.bell};
    ship(shipment, link);
  } catch (const Deposed& later) {
    close(later.what());
  } catch (const storage::DamageError&) {
    const std::lock_guard lock{mutex_};
    failure_ = std::current_exception();
  } catch (const std::runtime_error& failure) {
    log::at(log::Level::warning, "the link to {} is down: {}", shipment.member.name,
            failure.what());
  }
  {
    const std::lock_guard lock{mutex_};
    if (std::exchange(shipment.speaks_for_member, false))
      quorum_.note_gone(shipment.member.id, Clock::now());
    changed_.notify_all();
  }
  on_news_();
}

void Leader::ship(Shipment& shipment, Link& link) {
  std::unique_lock lock{mutex_};
  if (const auto refusal = quorum_.admit(shipment.member, Clock::now())) {
    lock.unlock();
    return refuse(shipment, link, *refusal);
  }
  for (Shipment& other : shipments_) {
    if (other.member.id != shipment.member.id) continue;
    other.speaks_for_member = &other == &shipment;
    if (&other != &shipment) other.must_end = true;
  }
  lock.unlock();

  Shipper shipper{replica_, epoch_};
  Time heard_at = Clock::now();
  for (Time next_beat; !shipment.must_end;) {
    lock.lock();
    const Beat beat{quorum_.round(), committed_};
    lock.unlock();
    const Time now = Clock::now();
    if (link.send() && (shipper.has_news(beat.round) || now >= next_beat)) {
      shipper.fill(link.out(), beat);
      next_beat = now + between_beats;
    }
    const bool is_sent = link.send();
    if (is_sent && shipper.is_refused()) return;
    if (link.wait(is_sent && shipper.has_news(beat.round) ? 0ms : between_beats))
      heard_at = Clock::now();
    if (now > heard_at + longest_silence_of_follower) throw LinkError("it has gone silent");
    while (const auto message = link.next()) {
      const auto ack = shipper.receive(*message, link.out());
      if (ack) note(shipment, *ack);
      if (!ack && shipper.sends_checkpoint()) {
        log::at(log::Level::info, "{} gets a checkpoint: it is new, or too far behind for the log",
                shipment.member.name);
      }
    }
  }
}

void Leader::refuse(const Shipment& shipment, Link& link, std::string_view reason) {
  // Its hello shows that the handshake is over, and closing with that unread would be a reset.
  const Time given_up_at = Clock::now() + longest_silence_of_follower;
  while (!shipment.must_end && Clock::now() < given_up_at && !link.wait(between_beats)) {
  }
  write_message(link.out(), Refusal{reason});
  link.send();
}

void Leader::note(const Shipment& shipment, const Ack& ack) {
  std::unique_lock lock{mutex_};
  if (!shipment.speaks_for_member) return;
  const bool was_ready = quorum_.is_ready_to_join(shipment.member.id);
  quorum_.note_ack(shipment.member.id, ack, Clock::now());
  const bool is_met = quorum_.is_met();
  const bool is_news =
      (quorum_.is_ready_to_join(shipment.member.id) && !was_ready) || (is_met && !is_serving_);
  lock.unlock();
  if (is_met) changed_.notify_all();
  if (is_news) on_news_();
}

bool Leader::catch_up() {
  std::unique_lock lock{mutex_};
  quorum_.release_late_joiners(Clock::now());
  is_serving_ = !closed_for_ && quorum_.is_met() && !quorum_.outage(Clock::now());
  if (!is_serving_) return false;
  const EntryNumber last = committed_ = replica_.log().last().number;
  lock.unlock();
  replica_.apply_through(last);
  return true;
}

void Leader::write(storage::Batch& batch) {
  std::unique_lock lock{mutex_};
  if (closed_for_) throw storage::UnavailableError(*closed_for_);
  on_disk_since_ = Clock::now();
  lock.unlock();
  const LogPosition last = batch.empty() ? replica_.log().last() : replica_.append(epoch_, batch);

  // The followers' syncs run beside ours.
  lock.lock();
  quorum_.demand(last.number, batch.bytes(), Clock::now());
  for (const Shipment& shipment : shipments_) shipment.bell.ring();
  lock.unlock();
  replica_.sync();
  await_quorum();
  if (!batch.empty()) replica_.apply(last, batch);
}

void Leader::await_quorum() {
  std::unique_lock lock{mutex_};
  on_disk_since_.reset();
  while (!quorum_.is_met()) {
    if (const auto reason = closed_for_ ? closed_for_ : quorum_.outage(Clock::now())) {
      throw storage::UnavailableError(*reason);
    }
    if (changed_.wait_for(lock, 50ms) == std::cv_status::timeout)
      quorum_.release_late_joiners(Clock::now());
  }
  committed_ = replica_.log().last().number;
}

std::optional<Charter> Leader::amendment(const View& view) {
  const std::lock_guard lock{mutex_};
  quorum_.note_present(view.present);
  if (const Charter& stored = view.charter.value(); stored != quorum_.charter()) {
    if (stored != quorum_.proposal(Clock::now())) {
      closed_for_ = "the cluster's record in etcd has been changed from outside";
      return std::nullopt;
    }
    log_changes(quorum_.charter(), stored);
    quorum_.accept();
    changed_.notify_all();
  }
  quorum_.release_late_joiners(Clock::now());
  return quorum_.proposal(Clock::now());
}

void Leader::log_changes(const Charter& before, const Charter& after) const {
  for (const Member& member : before.members) {
    if (before.in_sync.contains(member.id) && !after.in_sync.contains(member.id)) {
      log::at(log::Level::warning, "{} is no longer in sync, and commits go on without it",
              member.name);
    }
  }
  for (const Member& member : after.members) {
    if (!before.in_sync.contains(member.id) && after.in_sync.contains(member.id)) {
      log::at(log::Level::info, "{} is in sync", member.name);
    }
  }
}

std::optional<std::string> Leader::reason_to_resign() const {
  const std::lock_guard lock{mutex_};
  const Time now = Clock::now();
  if (closed_for_) return closed_for_;
  if (on_disk_since_ && now > *on_disk_since_ + longest_write)
    return "the leader's disk has stalled";
  return quorum_.should_resign(now) ? quorum_.outage(now) : std::nullopt;
}

std::optional<std::string> Leader::outage() const {
  const std::lock_guard lock{mutex_};
  return closed_for_ ? closed_for_ : quorum_.outage(Clock::now());
}

std::vector<MemberStatus> Leader::members() const {
  const std::uint64_t own_free = storage::free_space_at(replica_.vault().directory.root());
  const std::lock_guard lock{mutex_};
  const Charter& charter = quorum_.charter();
  const EntryNumber last = replica_.log().last().number;
  std::vector<MemberStatus> all;
  for (const Member& member : charter.members) {
    const Quorum::Standing standing = quorum_.standing_of(member.id, Clock::now());
    all.push_back(
        {member.name, with_port(member.host, member.port), member.id == charter.leader,
         standing.is_connected, charter.in_sync.contains(member.id),
         standing.acknowledged == 0 ? std::nullopt : std::optional{last - standing.acknowledged},
         std::chrono::duration<double>{standing.behind_for}.count(),
         member.id == charter.leader ? own_free : standing.disk_free});
  }
  std::ranges::sort(all, {}, &MemberStatus::name);
  return all;
}

std::exception_ptr Leader::failure() const {
  const std::lock_guard lock{mutex_};
  return failure_;
}

}  // namespace server::cluster
