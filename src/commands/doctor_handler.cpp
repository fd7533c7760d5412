#include <format>

#include "commands/doctor.h"
#include "commands/lake.h"
#include "publish/scratch_table.h"
#include "publish/state_table.h"
#include "publish/trials.h"

namespace reble {
namespace {

constexpr int64_t kLargestClockErrorMs = 300'000;

// The clients give such errors no type, and this only decides under which check one is shown.
bool is_about_login(const Error& error) {
  const std::string message = lower(error.what());
  return (message.contains("no token from") && message.contains("http 4")) ||
         std::ranges::any_of(
             Strings{"http 401", "http 419", "credentials", "authentication", "no password",
                     "cannot assume", "unrecognizedclient", "signature", "expiredtoken"},
             [&](const std::string& sign) { return message.contains(sign); });
}

class Doctor {
 public:
  explicit Doctor(Context& context)
      : context_(context), config_(context.config()), checkup_(config_) {}

  void examine() {
    const bool is_connected = connect();
    if (is_connected) {
      ScratchTable scratch(lake_->warehouse, config_.branching.space);
      try {
        try_everything(scratch);
      } catch (...) {
        remove(scratch);
        throw;
      }
      remove(scratch);
    } else {
      checkup_.skip({"tables", "files", "clock"}, "these need the catalog");
    }
    check_python_extras(context_, checkup_, is_connected, through_pyiceberg_);
  }

  [[nodiscard]] const Checkup& checkup() const { return checkup_; }

 private:
  using enum Checkup::Need;

  void open() {
    Config own = config_;
    own.metadata_cache.clear();
    // Only the scratch table is dropped, and it must go even where renames are refused.
    if (catalog_type(own.catalog) == "rest") {
      own.catalog["rest.fence-drops"] = "false";
      own.catalog["rest.learn-table-defaults"] = "false";  // That would make a second table.
      own.catalog["s3tables.purge-on-drop"] = "true";
    }
    const fs::path file = sqlite_file(own.catalog);
    const bool is_new = !file.empty() && !fs::exists(file);
    lake_ = std::make_unique<Lake>(own, context_.caller().environment, [&] {
      through_pyiceberg_ = true;
      return context_.start_python();
    });
    lake_->catalog->warn_through(context_.report());
    if (is_new)
      context_.report().warn(
          std::format("there was no catalog at {}, so an empty one was made", file.string()));
  }

  bool connect() {
    std::optional<Error> failure;
    try {
      open();
      lake_->catalog->load_table({config_.branching.space, kStateTable});
    } catch (const Error& error) {
      failure = error;
    }
    // Where the catalog itself is fine, the state table's file may still be out of reach.
    const bool is_store =
        failure && lake_ && std::string_view(failure->what()).contains("cannot read ");
    const bool is_refused = failure && !is_store &&
                            (is_about_login(*failure) || (!lake_ && is_lack_of_rights(*failure)));
    if (failure && !is_store && !is_refused && !is_lack_of_rights(*failure)) {
      checkup_.refuse("reach", Always, *failure);
      checkup_.skip({"credentials"}, "this needs the catalog");
      return false;
    }
    checkup_.pass("reach", "the catalog answers");
    if (is_refused) {
      checkup_.refuse("credentials", Always, *failure);
      return false;
    }
    checkup_.pass("credentials", "the catalog lets us in");
    if (failure) {
      checkup_.refuse("load tables", Always, *failure);
    } else {
      checkup_.pass("load tables", "the project's state can be loaded");
    }
    return true;
  }

  // `step` is skipped unless `can`.
  bool attempt(bool can, const std::string& name, Checkup::Need need, const std::string& found,
               const std::function<void()>& step) {
    if (!can) {
      checkup_.skip({name}, "this needs a check that failed");
      return false;
    }
    return checkup_.run(name, need, [&] {
      step();
      return found;
    });
  }

  void try_everything(ScratchTable& scratch) {
    Catalog& catalog = *lake_->catalog;
    attempt(true, "list tables", Sometimes, "tables can be listed", [&] {
      catalog.list_around(config_.branching.space);
      if (catalog.hides_tables())
        throw Error("some tables cannot be listed, so names must be spelt in their exact case")
            .as(kForbidden);
    });
    const bool exists = attempt(true, "create tables", Always, "created " + scratch.name().text(),
                                [&] { scratch.create(); });
    const bool commits =
        attempt(exists, "commit", Always, "a snapshot was committed", [&] { scratch.commit(); });
    if (catalog.is_versioned()) {
      checkup_.skip({"refs"}, "this catalog keeps branches and tags itself");
    } else {
      attempt(commits, "refs", Always, "branches and tags are kept", [&] { try_refs(scratch); });
    }
    attempt(commits, "transactions", Sometimes, "several tables commit in one transaction", [&] {
      if (!scratch.try_transaction())
        throw Error("the catalog has no multi-table commit, so promote is journalled",
                    "nothing needs doing, but readers can see one table change before another");
    });
    const bool writes = try_files(scratch.location());
    const bool has_row = attempt(commits && writes, "engine write", Always, "DuckDB wrote a row",
                                 [&] { scratch.write_row(context_.engine()); });
    attempt(has_row, "engine read", Always, "DuckDB read it back",
            [&] { scratch.read_row(context_.engine()); });
    attempt(exists, "rename tables", Sometimes, "the table was renamed", [&] { scratch.rename(); });
  }

  static void try_refs(ScratchTable& scratch) {
    try {
      scratch.try_refs();
    } catch (const Error& error) {
      if (error.type() != kUnsupportedChange) throw;
      throw Error(
          refs_rejected(error),
          "use a catalog that keeps refs. The schema commands, query and load work without them");
    }
  }

  // An object store's listing is already put on our clock, so it is asked for its own.
  std::optional<int64_t> lead_of_store(const std::string& file) {
    const auto path = ObjectPath::parse(file);
    if (!path) return std::nullopt;
    return lake_->storage.object_store().send({.method = "HEAD", .path = *path}).clock_lead_ms();
  }

  bool try_files(const std::string& folder) {
    Storage& storage = lake_->storage;
    std::string file;
    const int64_t before = system_now_ms();
    const bool writes =
        attempt(!folder.empty(), "write files", Always, "a file was written and read in " + folder,
                [&] { file = try_a_file(storage, folder); });
    const int64_t after = system_now_ms();
    int64_t stamped = 0;
    // The file must not outlive an interrupt.
    const Uninterruptible until_deleted;
    std::optional<int64_t> lead = writes ? lead_of_store(file) : std::nullopt;
    attempt(writes, "list files", Sometimes, "the file is listed", [&] {
      const std::vector<ListedFile> listed = storage.list(folder);
      const auto own = std::ranges::find_if(listed, [&](const ListedFile& other) {
        return other.location.ends_with(file.substr(file.rfind('/')));
      });
      if (own == listed.end())
        throw Error("the store does not list a file that it has",
                    "maintain orphans needs a store that does");
      stamped = own->modified_ms;
    });
    attempt(writes, "delete files", Sometimes, "the file was deleted", [&] {
      if (!storage.remove(file))
        throw Error("cannot delete " + file + ", so upkeep would free no space",
                    "allow deleting the warehouse's files (on S3, s3:DeleteObject)");
      if (storage.keeps_removed(file))
        throw Error("the catalog's properties turn deletes off, so upkeep frees no space",
                    "leave that to the bucket's own rules, or set s3.delete-enabled to true");
    });
    if (!ObjectPath::parse(file) && stamped != 0)
      lead = stamped - std::clamp(stamped, before, after);
    if (!lead) {
      checkup_.skip({"clock"}, "the store's time could not be had");
      return writes;
    }
    attempt(true, "clock", Always, "it is within 5 minutes of the store's", [&] {
      if (std::abs(*lead) > kLargestClockErrorMs)
        throw Error(std::format("this machine's clock is {} {} the store's",
                                counted((std::abs(*lead) + 30'000) / 60'000, "minute"),
                                *lead > 0 ? "behind" : "ahead of"),
                    "set it, as with NTP: leases, gc and expiry go by ages");
    });
    return writes;
  }

  void remove(ScratchTable& scratch) {
    const Uninterruptible removing;
    try {
      if (scratch.drop()) {
        checkup_.pass("drop tables", "dropped " + scratch.name().text());
      } else {
        checkup_.skip({"drop tables"}, "this needs a check that failed");
      }
    } catch (const Error& error) {
      checkup_.refuse(
          "drop tables", Always,
          Error(error.what(), std::format("drop {} by hand, if it is there", scratch.name().text()))
              .as(error.type()));
      return;
    }
    if (const Strings left = scratch.remove_files(); !left.empty())
      context_.report().warn(
          std::format("{} of the scratch table could not be deleted; remove {} by hand",
                      counted(std::ssize(left), "file"), scratch.location()));
  }

  Context& context_;
  const Config& config_;
  Checkup checkup_;
  std::unique_ptr<Lake> lake_;
  bool through_pyiceberg_ = false;
};

void run_doctor(Context& context, const Arguments& /*arguments*/, Reply& reply) {
  Doctor doctor(context);
  try {
    doctor.examine();
  } catch (const Error& error) {
    reply.errors.push_back(error);
  }
  reply.data = {{"checks", doctor.checkup().checks()}};
  if (const Strings& failed = doctor.checkup().failed(); !failed.empty())
    reply.errors.emplace_back(
        Exit::Usage,
        std::format("{} failed: {}", counted(std::ssize(failed), "check"), join(failed)),
        "follow the hint of the first, and run reble doctor again");
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Try the catalog, storage, clock and Python that this project needs",
          .job = job::kSetUp,
          .example = "reble doctor",
          .manual =
              "Creates a scratch table in the project's namespace, tries on it what other "
              "commands do, and drops it. Changes no other table. Goes on after a failure "
              "where it can. Returns checks[] with name, status (passed, warning, failed or "
              "skipped), message and hint. Exit code 2 means that a check failed.",
          .effect = Command::Effect::Additive,
          .handler = run_doctor};
}

}  // namespace reble
