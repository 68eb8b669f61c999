#pragma once

#include <deque>
#include <list>

#include "server/cluster/protocol/election.hpp"
#include "server/cluster/protocol/quorum.hpp"
#include "server/cluster/protocol/receiver.hpp"
#include "server/cluster/protocol/shipper.hpp"
#include "tests/unit/disk.hpp"
#include "tests/unit/simulation/machine.hpp"

namespace tests::simulation::replication {

using namespace server::cluster;

// A connection from a follower to a leader. Either end may be gone without the other knowing.
struct Wire {
  std::string to_leader;
  std::string to_follower;
  bool is_cut = false;
};

// A compare-and-swap on its way to etcd. Nobody learns its outcome but by reading.
struct Request {
  std::int64_t revision = 0;
  Charter charter;
  std::int64_t lease = 0;  // If it also takes the leader key.
};

// What the sites share, and what the checks need.
struct Commons {
  // Each commit's value, by its number. A different one under the same number is a fault.
  void note_commit(EntryNumber number, const std::string& value);

  Terms terms;
  Time now;
  View etcd;
  std::deque<Request> requests;
  std::map<EntryNumber, std::string> confirmed;
  std::map<std::string_view, std::size_t> counts;
  FaultCounts faults;
  std::int64_t last_id = 0;
};

// One member on a machine that can fail: the real protocol and the real replica, with each step of
// the coordinator and of the threads left to the test. Any call may throw StorageError.
class Site {
 public:
  Site(std::string name, std::uint64_t seed, Commons& commons);

  void start();
  // As the process would end.
  void stop();
  bool is_running() const { return replica_.has_value(); }
  Presence presence() const;
  const Member& member() const { return self_; }
  std::int64_t lease() const { return lease_; }
  bool leads() const { return quorum_.has_value(); }

  // `view` may be out of date.
  void coordinate(const View& view, const std::vector<Site*>& sites);
  void begin_write(const std::string& value);
  // Syncs, or commits if the quorum allows.
  void advance_write();
  void ship(Random& random);
  void follow(Random& random);
  void cut_link() const;
  // All that writes have put in its store, by the number of their entries.
  std::map<EntryNumber, std::string> contents();

  Machine machine;

 private:
  struct Shipment {
    Shipment(Site& leader, Member follower, std::shared_ptr<Wire> link)
        : member(std::move(follower)),
          wire(std::move(link)),
          shipper(*leader.replica_, leader.quorum_.value().charter().epoch) {}

    Member member;
    std::shared_ptr<Wire> wire;
    Shipper shipper;
  };

  void take_office(const View& view);
  void stand_down();
  void amend(const View& view);
  void connect_to(Site& leader, const Charter& charter);
  void ship(Shipment& shipment, Random& random);

  Commons& commons_;
  Disk disk_;
  Member self_;
  std::int64_t lease_ = 0;
  std::int64_t seen_revision_ = 0;
  std::optional<storage::Replica> replica_;

  Epoch last_led_ = 0;
  std::optional<Quorum> quorum_;
  std::list<Shipment> shipments_;
  EntryNumber committed_ = 0;
  std::optional<std::string> written_;  // Not yet committed.
  bool is_synced_ = false;
  bool serves_ = false;

  std::shared_ptr<Wire> wire_;
  std::optional<Receiver> receiver_;
};

}  // namespace tests::simulation::replication
