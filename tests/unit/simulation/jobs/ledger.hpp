#pragma once

#include <deque>
#include <set>

#include "tests/unit/simulation/jobs/job.hpp"
#include "tests/unit/simulation/testbed.hpp"

namespace tests::simulation::jobs {

struct Counts : Mishaps {
  std::size_t jobs = 0;
  std::size_t duplicates = 0;
  std::size_t deliveries = 0;
  std::size_t blocked = 0;  // Sightings in the lane of a group.
  std::size_t audits = 0;
  std::size_t browses = 0;  // While clients went on.
  std::size_t deleted = 0;
  std::size_t redriven = 0;
};

// A delivery, as its consumer remembers it.
struct Hold {
  JobId job = 0;
  Tick since = 0;
};

// A deletion or a redrive, from its start until the next audit.
struct Errand {
  std::shared_ptr<routing::Walk> walk;
  Listing candidates;          // It may take these and no others.
  std::uint64_t answered = 0;  // How many of those that it took are promised to be on disk.
  std::set<JobId> seen_moved;
  Tick began = 0;
};

// Holds what clients see to the promises of deduplication, groups, deletion and redrive.
//
// Unlike the Model, it does not predict the host, so commands may overlap in any way. It notes what
// each job may have become, and an audit of all queues then settles that.
class Ledger {
 public:
  Ledger(const Plans& plans, const Rig& rig, Counts& counts)
      : plans_(plans), rig_(rig), counts_(counts) {}

  JobId next_id() const { return jobs_.size() + 1; }
  void published(Job job, const std::string& queue);
  void confirmed(JobId id);
  // `intake` is `refused` or `undone`.
  void turned_down(JobId id, Intake intake);

  Hold delivered(const std::string& queue, const amqp::Message& message, bool redelivered,
                 bool no_ack);
  // From now on the consumer may not have it. True if it surely did until now.
  bool loosen(Hold hold);
  void may_settle(Hold hold, routing::Outcome outcome);
  // Requires: loosen() was true.
  void settled(Hold hold, routing::Outcome outcome, bool is_committed);

  void before_time_passes();
  // Before a purge, which spares what consumers hold, or a deletion.
  void may_empty(const std::string& queue, bool spares_held);
  void removed(JobId id) { end(at(id), /*is_safe=*/true); }
  // It is there anew, with no messages and no keys.
  void declared(const std::string& queue);
  void begin(Errand started);
  void host_has_stopped();

  // Requires: the host is at rest, and all is committed.
  void audit(const Listing& listing);

  std::optional<Errand> errand;

 private:
  Job& at(JobId id) { return jobs_.at(id - 1); }
  Moment now() { return {++tick_, rig_.now()}; }
  const Plan& plan_of(const Job& job) const { return plans_.at(job.stay.queue); }
  bool is_held(const Job& job) const { return rig_.steady_now() < job.stay.held_until; }
  bool is_candidate(const Job& job, routing::Walk::Purpose purpose) const {
    return errand && errand->walk->purpose == purpose && errand->candidates.contains(job.id);
  }
  bool may_be_redriven(const Job& job) const {
    return is_candidate(job, routing::Walk::Purpose::redrive);
  }
  bool may_die(const Job& job) const;
  void see(Job& job, const std::string& queue, const amqp::Message& message);
  void move(Job& job, const std::string& queue);
  void check_group(const Job& job);
  static void end(Job& job, bool is_safe);

  // In ledger_audit.cpp.
  bool has_excuse(const Job& job) const;
  void audit_errand(const Listing& listing);
  void audit_undone_move(Job& job) const;
  void audit_present(Job& job, const Listed& listed);
  void audit_absent(Job& job);
  void decide_intake(Job& job, bool is_present);

  const Plans& plans_;
  const Rig& rig_;
  Counts& counts_;
  std::deque<Job> jobs_;
  std::set<JobId> active_;  // Those that no audit has found gone.
  JobId first_unaudited_ = 1;
  std::map<std::pair<const Plan*, std::string>, std::vector<const Job*>> by_key_;
  Tick tick_ = 0;
  std::size_t life_of_host_ = 0;
  bool has_stopped_since_audit_ = false;
};

}  // namespace tests::simulation::jobs
