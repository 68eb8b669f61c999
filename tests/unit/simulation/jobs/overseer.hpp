#pragma once

#include "tests/unit/simulation/jobs/crew.hpp"

namespace tests::simulation::jobs {

// The operator, who browses, deletes and redrives, and audits the queues by browsing them all.
class Overseer {
 public:
  Overseer(Random& random, Testbed& testbed, const Plans& plans, Ledger& ledger, Crew& crew,
           Counts& counts)
      : random_(random),
        testbed_(testbed),
        plans_(plans),
        ledger_(ledger),
        crew_(crew),
        counts_(counts) {}

  // Finishes all that is under way, except a browse, and accounts for every job.
  const Listing& audit();
  // Asks for the next page of a browse, or begins one.
  void browse();
  // Of jobs that the last audit listed, while clients go on.
  void begin_errand_by_ids(routing::Walk::Purpose purpose);
  void run_errand_by_filter(routing::Walk::Purpose purpose);
  // Returns once the errand's answer could be sent.
  void finish_errand();
  void host_has_stopped();

 private:
  struct Browse {
    std::shared_ptr<routing::Walk> walk;
    Listing before;
  };

  std::shared_ptr<routing::Walk> any_errand(routing::Walk::Purpose purpose);
  void advance(const std::shared_ptr<routing::Walk>& walk);
  void finish_slice(const routing::Walk& walk);
  routing::CommitId commit_all();
  void list(const std::string& queue, Listing& listing);
  void check_queue(const std::string& queue, const Plan& plan) const;
  void check_groups_move(const std::string& queue, const Plan& plan) const;
  void check_browse(const Browse& browse) const;

  Random& random_;
  Testbed& testbed_;
  Rig& rig_ = testbed_.rig();
  const Plans& plans_;
  Ledger& ledger_;
  Crew& crew_;
  Counts& counts_;
  Listing listing_;  // Of the last audit.
  std::optional<Browse> browse_;
  bool errand_is_under_way_ = false;
};

}  // namespace tests::simulation::jobs
