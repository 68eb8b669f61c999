#pragma once

#include <condition_variable>
#include <list>

#include "server/cluster/link.hpp"
#include "server/cluster/protocol/quorum.hpp"
#include "server/cluster/status.hpp"
#include "storage/replica/replica.hpp"

namespace server::cluster {

// This node's epoch as leader: a thread for each follower, and the wait for them. Any thread may
// call it.
class Leader {
 public:
  // Begins the epoch with an entry of its own. `on_news` is called when a follower has come or
  // gone, or when the first commit has become possible.
  Leader(storage::Replica& replica, const View& view, std::function<void()> on_news);
  Leader(const Leader&) = delete;
  Leader& operator=(const Leader&) = delete;
  ~Leader();

  Epoch epoch() const { return epoch_; }
  void add_follower(const Member& member, Stream&& stream);
  // Ends the links and the writes, and waits for nothing.
  void close(const std::string& reason);
  // Requires: it is closed.
  void await_links();
  bool is_closed() const;

  // For one thread at a time. If the whole log is committed, this applies it and gives true.
  bool catch_up();
  // Has the batch committed, and applies it. Throws UnavailableError, or the disk's failure.
  void write(storage::Batch& batch);

  // `view` has the charter as it is now. Gives one to put in its place.
  std::optional<Charter> amendment(const View& view);
  std::optional<std::string> reason_to_resign() const;
  std::optional<std::string> outage() const;
  std::vector<MemberStatus> members() const;
  // Of a link's thread, if the disk has failed it.
  std::exception_ptr failure() const;

 private:
  struct Shipment;

  void run(Shipment& shipment, Stream&& stream);
  void ship(Shipment& shipment, Link& link);
  static void refuse(const Shipment& shipment, Link& link, std::string_view reason);
  void note(const Shipment& shipment, const Ack& ack);
  void await_quorum();
  void log_changes(const Charter& before, const Charter& after) const;

  storage::Replica& replica_;
  const Epoch epoch_;
  std::function<void()> on_news_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Quorum quorum_;
  EntryNumber committed_;
  std::optional<std::string> closed_for_;
  std::optional<Time> on_disk_since_;  // Of a write.
  bool is_serving_ = false;
  std::exception_ptr failure_;
  std::list<Shipment> shipments_;
};

}  // namespace server::cluster
