#include "tests/unit/simulation/jobs/overseer.hpp"

namespace tests::simulation::jobs {
namespace {

using namespace std::chrono_literals;
using routing::MessageState;
using routing::Walk;

std::string group_of(const Listed& listed) {
  const auto headers = amqp::Properties::of(listed.message->properties()).header_fields();
  return std::string{headers.find_text("x-group-id").value_or("")};
}

bool is_sought(const Walk& walk, const Listed& listed) {
  return listed.queue == walk.queue &&
         (walk.filter.empty() || walk.filter.front().second == group_of(listed));
}

std::shared_ptr<Walk> new_walk(Walk::Purpose purpose, const std::string& queue) {
  return std::make_shared<Walk>(Walk{purpose, "", queue});
}

}  // namespace

void Overseer::advance(const std::shared_ptr<Walk>& walk) {
  rig_.stirred_host().advance(walk);
  testbed_.run_host(/*rests=*/false);
}

void Overseer::finish_slice(const Walk& walk) {
  while (!walk.slice_is_over) {
    expect(testbed_.run_store(), "a walk waits for ever");
    testbed_.run_host(/*rests=*/false);
  }
  expect(!walk.failure, "a walk fails: {}", walk.failure ? walk.failure->detail : "");
}

routing::CommitId Overseer::commit_all() {
  for (routing::CommitId committed{};;) {
    testbed_.run_host(/*rests=*/true);
    if (std::exchange(committed, rig_.stirred_host().flush()) == committed &&
        rig_.stirred_host().is_committed(committed)) {
      return committed;
    }
  }
}

const Listing& Overseer::audit() {
  finish_errand();
  const routing::CommitId last_change = commit_all();
  crew_.check_all_are_answered();
  const std::size_t deliveries = counts_.deliveries;
  Listing listing;
  for (const auto& [queue, plan] : plans_) list(queue, listing);
  expect(commit_all() == last_change && counts_.deliveries == deliveries,
         "a browse has changed something");

  ledger_.audit(listing);
  listing_ = std::move(listing);
  for (const auto& [queue, plan] : plans_) {
    check_queue(queue, plan);
    check_groups_move(queue, plan);
  }
  if (browse_ && browse_->walk->is_through) check_browse(*std::exchange(browse_, std::nullopt));
  return listing_;
}

void Overseer::list(const std::string& queue, Listing& listing) {
  const auto walk = new_walk(Walk::Purpose::browse, queue);
  while (!walk->is_through) {
    advance(walk);
    finish_slice(*walk);
  }
  for (const routing::FoundMessage& found : walk->found) {
    const JobId id = id_of(*found.message);
    expect(listing.try_emplace(id, Listed{found, queue}).second, "job {} is listed twice", id);
  }
}

void Overseer::check_queue(const std::string& queue, const Plan& plan) const {
  std::array<std::uint64_t, 4> by_state{};
  for (const auto& [id, listed] : listing_) {
    by_state.at(static_cast<std::size_t>(listed.state)) += listed.queue == queue;
  }
  const routing::QueueReport report = rig_.report(queue);
  expect(by_state == std::array{report.ready.count, report.unacknowledged.count, report.delayed(),
                                report.retrying},
         "the listing of {} disagrees with its counts", queue);
  expect(!plan.drops_head() ||
             std::cmp_less_equal(report.ready.count + report.waiting.count, *plan.max_length),
         "{} is over its length limit", queue);
}

void Overseer::check_groups_move(const std::string& queue, const Plan& plan) const {
  std::map<std::string, std::size_t> under_way;
  for (const auto& [id, listed] : listing_) {
    const std::string group = listed.queue == queue ? group_of(listed) : "";
    if (group.empty() || listed.state == MessageState::ready ||
        listed.state == MessageState::delayed || !(plan.has_groups || plan.has_groups_by_policy)) {
      continue;
    }
    expect(++under_way[group] == 1 || !plan.has_groups, "{} has two jobs under way", group);
  }
  if (!crew_.has_free_consumer(queue)) return;
  for (const auto& [id, listed] : listing_) {
    expect(listed.queue != queue || listed.state != MessageState::ready ||
               under_way.contains(group_of(listed)),
           "job {} is stuck in {}", id, queue);
  }
}

void Overseer::browse() {
  if (!browse_) {
    browse_ = {new_walk(Walk::Purpose::browse, random_.place_in(plans_)->first), listing_};
    if (random_.percent(30)) browse_->walk->filter = {{"x-group-id", "g0"}};
  } else if (!browse_->walk->slice_is_over || browse_->walk->is_through) {
    return;
  } else if (browse_->walk->failure) {
    return browse_.reset();  // Its queue was deleted.
  }
  Walk& walk = *browse_->walk;
  walk.limit = walk.taken + random_.one_of({1, 3, 50});
  advance(browse_->walk);
}

void Overseer::check_browse(const Browse& browse) const {
  ++counts_.browses;
  std::set<std::pair<JobId, routing::MessagePlace>> found;
  for (const routing::FoundMessage& one : browse.walk->found) {
    const JobId id = id_of(*one.message);
    expect(is_sought(*browse.walk, {one, browse.walk->queue}), "job {} fails the filter", id);
    expect(found.emplace(id, one.place).second, "a browse repeats job {}", id);
  }
  for (const auto& [id, before] : browse.before) {
    const auto after = listing_.find(id);
    const bool has_stayed = after != listing_.end() && after->second.queue == before.queue &&
                            after->second.place == before.place;
    expect(!has_stayed || !is_sought(*browse.walk, before) || found.contains({id, before.place}),
           "a browse misses job {}", id);
  }
}

std::shared_ptr<Walk> Overseer::any_errand(Walk::Purpose purpose) {
  const bool redrives = purpose == Walk::Purpose::redrive;
  auto walk = new_walk(purpose, redrives ? morgue : random_.place_in(plans_)->first);
  if (random_.percent(30)) walk->limit = 1 + random_.below(5);
  if (redrives && random_.percent(25)) walk->target = "work";
  return walk;
}

void Overseer::begin_errand_by_ids(Walk::Purpose purpose) {
  if (ledger_.errand || random_.percent(50)) audit();
  // A job that comes back to the morgue is told by its time.
  ledger_.before_time_passes();
  rig_.pass(1us);
  Errand errand{any_errand(purpose)};
  auto& chosen = errand.walk->chosen.emplace();
  const auto share = random_.one_of<std::size_t>({10, 40, 100});
  for (const auto& [id, listed] : listing_) {
    if (!is_sought(*errand.walk, listed) || !random_.percent(share)) continue;
    chosen.push_back(listed.place);
    errand.candidates.emplace(id, listed);
  }
  ledger_.begin(std::move(errand));
  errand_is_under_way_ = true;
  advance(ledger_.errand->walk);
}

// Clients wait meanwhile, or the candidates would not be known.
void Overseer::run_errand_by_filter(Walk::Purpose purpose) {
  const auto has_just_died = [this](const auto& entry) {
    return entry.second.queue == morgue && entry.second.place.enqueued_at == rig_.now();
  };
  while (std::ranges::any_of(audit(), has_just_died)) rig_.pass(1us);
  Errand errand{any_errand(purpose)};
  if (random_.percent(60)) errand.walk->filter = {{"x-group-id", "g0"}};
  for (const auto& entry : listing_) {
    if (is_sought(*errand.walk, entry.second)) errand.candidates.insert(entry);
  }
  ledger_.begin(std::move(errand));
  errand_is_under_way_ = true;
  advance(ledger_.errand->walk);
  finish_errand();
}

// As the API does it: each slice is on disk before the next.
void Overseer::finish_errand() {
  while (errand_is_under_way_) {
    const std::shared_ptr<Walk> walk = ledger_.errand->walk;
    finish_slice(*walk);
    const routing::CommitId slice = rig_.stirred_host().flush();
    for (testbed_.run_host(false); !rig_.stirred_host().is_committed(slice);
         testbed_.run_host(false)) {
      testbed_.run_store();
    }
    ledger_.errand->answered = walk->taken;
    errand_is_under_way_ = !walk->is_through && walk->taken < walk->limit;
    if (errand_is_under_way_) advance(walk);
  }
}

void Overseer::host_has_stopped() {
  browse_.reset();
  errand_is_under_way_ = false;
}

}  // namespace tests::simulation::jobs
