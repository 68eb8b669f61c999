#include "server/cli/check.hpp"

#include "server/catalog/record_survey.hpp"
#include "server/cli/offline_command.hpp"
#include "server/log.hpp"
#include "storage/check/directory.hpp"
#include "storage/layout.hpp"
#include "storage/replica/commit_log.hpp"
#include "storage/replica/identity.hpp"

namespace server::cli {
namespace {

namespace fs = std::filesystem;
using storage::check::Directory;
using storage::check::Keep;
using storage::check::Report;

void print(std::string_view text) {
  fmt::print("{}", text);
  std::fflush(stdout);
}

void keep_nothing(storage::HostId /*host*/, const routing::Change& /*change*/) {}

void examine(const fs::path& data_directory, const Keep& keep, Report& report) {
  storage::check::Salvage store{data_directory, report};
  RecordSurvey records{records_in(store), report};
  survey(store, [&](storage::HostId host) { return records.name_of(host); }, keep, report);
  for (routing::Change& record : records.finish()) keep(storage::no_host, std::move(record));
}

Report examine(const Directory& directory, const Keep& keep) {
  Report report;
  if (!directory.has_sound_format_file()) {
    report.add("{} is damaged or missing", (directory.path() / storage::layout::format).string());
  }
  examine(directory.path(), keep, report);
  try {
    storage::Identity::read(directory.path() / storage::layout::identity);
    storage::CommitLog::verify(directory.path() / storage::layout::store);
  } catch (const storage::DamageError& damage) {
    report.add("{}", damage.what());
  }
  return report;
}

std::string as_text(const Report& report) {
  std::string text;
  for (const std::string& finding : report.findings) text += log::printable(finding) + '\n';
  text += fmt::format("Queues: {}. Messages intact: {}, lost: {}, to be delivered again: {}.\n",
                      report.queues, report.intact, report.lost, report.repeated);
  if (report.has_lost_keys) {
    text +=
        "These counts may be off: a publish, an acknowledgement or a change to queues, users\n"
        "or permissions is undone without a trace if only the damaged part knew of it.\n";
  }
  return text;
}

void finish_repair(const Directory& directory) {
  print(fmt::format("{} is repaired. The old store and the report are in {}.\n",
                    directory.path().string(), directory.finish_repair().string()));
}

void repair(const Directory& directory) {
  try {
    Report report;
    const fs::path built =
        directory.build_new_store([&](const Keep& keep) { report = examine(directory, keep); });
    Report proof;
    examine(built, keep_nothing, proof);
    if (!proof.is_sound() || proof.intact != report.intact) {
      throw std::runtime_error("the new store does not pass the check:\n" + as_text(proof));
    }
    print(as_text(report));
    directory.commit_repair(as_text(report));
  } catch (const std::exception& failure) {
    directory.abandon_repair();
    throw std::runtime_error(
        fmt::format("the repair has failed, and the store is as it was: {}", failure.what()));
  }
  finish_repair(directory);
}

// So that exit code 1 always means damage.
auto or_refuse(auto step) {
  try {
    return step();
  } catch (const std::runtime_error& failure) {
    throw std::invalid_argument(failure.what());
  }
}

int run(const fs::path& path, bool may_repair) {
  const Directory directory = or_refuse([&] { return Directory{path}; });
  if (directory.has_unfinished_repair()) {
    if (!may_repair) {
      print(fmt::format("A repair of {} was interrupted; --repair finishes it.\n", path.string()));
      return EXIT_FAILURE;
    }
    finish_repair(directory);
  }

  const Report report = or_refuse([&] { return examine(directory, keep_nothing); });
  if (!report.is_sound() && may_repair) {
    if (fs::exists(path / storage::layout::identity) || storage::has_commit_log(path)) {
      throw std::invalid_argument(fmt::format(
          "{} is damaged, and a cluster member's. Empty it, and the leader fills it again. If it "
          "is the last copy, run leveret detach on it first",
          path.string()));
    }
    repair(directory);
    return EXIT_SUCCESS;
  }
  print(fmt::format("{}{} is {}.\n", as_text(report), path.string(),
                    report.is_sound() ? "sound" : "damaged; --repair saves what is intact"));
  return report.is_sound() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace

int check(int argc, const char* const* argv) {
  CLI::App app{"Verifies the data directory of a stopped broker, and names what is damaged.",
               "leveret check"};
  bool may_repair = false;
  app.add_flag("--repair", may_repair,
               "If it is damaged, copy all that is intact to a new store, and keep the old one");
  const auto path = parse_offline(app, argc, argv);
  return path ? run(*path, may_repair) : EXIT_SUCCESS;
}

}  // namespace server::cli
