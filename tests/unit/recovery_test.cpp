#include <format>

#include "support_migrations.h"

namespace reble::test {
namespace {

enum class Mishap : uint8_t { FailsOnce, LandsUnseen, LandsAndDies, Dies };

// Has one fault, at a call of the test's choosing.
class FaultyCatalog : public ForwardingCatalog {
 public:
  FaultyCatalog(Catalog& inner, Mishap fault, int at)
      : ForwardingCatalog(inner), fault_(fault), at_(at) {
    before_each_call = [this] {
      ++calls;
      const bool dies = fault_ == Mishap::Dies || fault_ == Mishap::LandsAndDies;
      if ((calls == at_ && !lands()) || (calls > at_ && dies)) throw Error("the line is dead");
    };
  }

  CommitResult commit(const Changes& changes) override {
    EXPECT_TRUE(transactions || changes.size() == 1);
    const CommitResult result = ForwardingCatalog::commit(changes);
    return reply_is_lost() ? CommitResult{CommitResult::Outcome::Unknown, "no reply"} : result;
  }
  bool drop_table(const Table& table) override {
    const bool dropped = ForwardingCatalog::drop_table(table);
    if (reply_is_lost()) throw Error("no reply");
    return dropped;
  }
  void rename_table(const TableName& from, const TableName& to) override {
    ForwardingCatalog::rename_table(from, to);
    if (reply_is_lost()) throw Error("no reply");
  }
  void register_table(const TableName& name, const std::string& metadata_location) override {
    ForwardingCatalog::register_table(name, metadata_location);
    if (reply_is_lost()) throw Error("no reply");
  }

  int calls = 0;
  std::set<int> writing_calls;

 private:
  [[nodiscard]] bool lands() const {
    return fault_ == Mishap::LandsUnseen || fault_ == Mishap::LandsAndDies;
  }
  bool reply_is_lost() {
    writing_calls.insert(calls);
    return calls == at_ && lands();
  }

  Mishap fault_;
  int at_;
};

// Runs one request again and again from the same start, with a fault at each call in turn.
// All the trials take a minute, so without REBLE_EVERY_FAULT=1 it runs the deaths after each write,
// and a sample of the rest.
class FaultTrials {
 public:
  FaultTrials(MigrationProject& project, MigrationRequest request)
      : project_(project), request_(std::move(request)), start_(tables()) {}

  void run() {
    FaultyCatalog sound(project_.real_catalog, Mishap::FailsOnce, 0);
    const Outcome undisturbed = trial(sound);
    const int sample = std::getenv("REBLE_EVERY_FAULT") != nullptr ? 1 : 13;
    int skippable = 0;
    for (int call = 1; call <= sound.calls; ++call) {
      for (const Mishap fault :
           {Mishap::FailsOnce, Mishap::LandsUnseen, Mishap::LandsAndDies, Mishap::Dies}) {
        // Dying at a read leaves what dying at the next write does.
        if (fault != Mishap::FailsOnce && !sound.writing_calls.contains(call)) continue;
        if (fault != Mishap::LandsAndDies && ++skippable % sample != 0) continue;
        SCOPED_TRACE(std::format("fault {} at call {}", std::to_underlying(fault), call));
        FaultyCatalog faulty(project_.real_catalog, fault, call);
        ASSERT_EQ(trial(faulty), undisturbed);
      }
    }
  }

 private:
  using Outcome = std::map<std::string, Strings>;

  std::vector<TablePtr> tables() {
    return project_.real_catalog.load_tables(project_.real_catalog.list_tables());
  }

  void reset() {
    for (const TablePtr& table : tables()) project_.real_catalog.drop_table(*table);
    for (const TablePtr& table : start_)
      project_.real_catalog.register_table(table->name, table->metadata_location);
  }

  Outcome trial(FaultyCatalog& faulty) {
    reset();
    faulty.transactions = project_.catalog.transactions;
    project_.used_catalog = &faulty;
    try {
      project_.run(request_);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::ContainsRegex("the line is dead|no reply"));
    }
    project_.used_catalog = &project_.catalog;
    project_.now_ms += 2 * project_.lease.ttl_ms;
    project_.append("busy", "select 100 id, 0 n");
    project_.run(request_);

    Outcome outcome = project_.everything();
    project_.survey([&](const Standing& standing) {
      const Records& records = standing.records();
      const RevisionRecord record = records.ledger.record(records.rows, "0001");
      outcome["records"] = {records.rows.at("0001").status, record.checksum,
                            dump_json(records.ledger.open_attempt().has_value())};
      for (const auto& [name, shape] : records.ledger.shapes(records.rows))
        outcome["shapes"].push_back(name.name + dump_json(shape));
      for (const Json& table : record.undo) {
        const TablePtr now = table.contains("wrote")
                                 ? project_.table(table.at("to")[1].get<std::string>())
                                 : nullptr;
        const bool is_true =
            !now || now->metadata.snapshot(table.at("wrote").get<int64_t>()) != nullptr;
        outcome["undo"].push_back(dump_json({table.at("from"), table.at("to"), is_true}));
      }
    });
    return outcome;
  }

  MigrationProject& project_;
  MigrationRequest request_;
  std::vector<TablePtr> start_;
};

constexpr const char* kMoves = R"(
  update a set n = n + 1; alter table a drop column id; alter table busy rename column n to m;
  alter table a rename to x; alter table b rename to a; alter table x rename to b;
  create table x (n int); insert into x select n from c; drop table c; alter table x rename to c)";

constexpr const char* kRows = R"(
  update a set n = n + 1; update busy set n = n + 1 where id < 100;
  -- downgrade
  update a set n = n - 1; update busy set n = n - 1 where id < 100)";

class Faults : public MigrationTest,
               public testing::WithParamInterface<std::tuple<const char*, bool>> {
 protected:
  Faults() {
    catalog.transactions = std::get<bool>(GetParam());
    const bool moves = std::get<const char*>(GetParam()) == kMoves;
    int id = 0;
    for (const std::string& name : moves ? Strings{"a", "busy", "b", "c"} : Strings{"a", "busy"})
      append(name, std::format("select {0} id, {0}0 n", ++id));
    add(std::get<const char*>(GetParam()));
  }
};

TEST_P(Faults, TheNextMigrateEndsAsAnUndisturbedOne) { FaultTrials(*this, {}).run(); }

TEST_P(Faults, TheNextRollbackEndsAsAnUndisturbedOne) {
  migrate();
  FaultTrials(*this, {.verb = Verb::Rollback, .target = "0"}).run();
}

INSTANTIATE_TEST_SUITE_P(AtEachCall, Faults,
                         testing::Combine(testing::Values(kMoves, kRows), testing::Bool()),
                         [](const auto& test) {
                           return std::format("{}{}Transactions",
                                              std::get<0>(test.param) == kMoves ? "Moves" : "Rows",
                                              std::get<1>(test.param) ? "With" : "Without");
                         });

class Recovery : public MigrationTest {
 protected:
  Recovery() {
    catalog.transactions = false;
    append("a", "select 1 n");
    append("b", "select 2 n");
  }

  // Runs `act` just before the first commit to the table.
  void before_commit_to(const std::string& name, const std::function<void()>& act) {
    catalog.on_commit = [this, name, act, pending = true](const Changes& changes) mutable {
      if (changes.contains(table_name(name)) && std::exchange(pending, false)) act();
      return real_catalog.commit(changes);
    };
  }

  void migrate_until(const std::string& name) {
    before_commit_to(name, [] { throw Error("cut off"); });
    EXPECT_THAT([&] { migrate(); }, fails(Exit::Failure, "cut off"));
  }
};

TEST_F(Recovery, AWriterWhoGetsInFirstHasTheRevisionDraftedAgain) {
  for (const bool transactions : {false, true}) {
    catalog.transactions = transactions;
    before_commit_to("b", [&] { append("b", "select 3"); });
    apply("update a set n = n * 10; update b set n = n * 10");
  }
  EXPECT_THAT(rows("a"), ElementsAre("100"));
  EXPECT_THAT(rows("b"), ElementsAre("200", "30", "300"));
}

TEST_F(Recovery, FilesNeverTakeTheIdOfASpecThatAnotherWriterAdded) {
  const PartitionSpec other{.fields = {{1, 1000, "n", {}}}};
  update(
      "a",
      {AddSpec{{.fields = {{1, 1000, "n", {}}, {1, 1001, "b", Transform::parse("bucket[2]")}}}}});
  catalog.on_commit = [&, first = true](const Changes& changes) mutable {
    if (!changes.contains(table_name("a")) || !std::exchange(first, false))
      return real_catalog.commit(changes);
    update("a", {AddSpec{other}});
    return CommitResult{CommitResult::Outcome::Conflict};
  };
  apply("alter table a add partition field bucket(2, n); insert into a values (5)");
  std::set<int> specs;
  for (const ScanTask& task : plan_scan(storage, state("a")).tasks) specs.insert(task.file.spec_id);
  EXPECT_THAT(specs, ElementsAre(0, table("a")->metadata.default_spec_id));
}

TEST_F(Recovery, LaterStatementsReadTheRowsThatWereCommitted) {
  add("update a set n = floor(random() * 1e9); update b set n = (select n from a)");
  migrate_until("b");
  migrate();
  EXPECT_EQ(rows("b"), rows("a"));
}

TEST_F(Recovery, RowsThatArriveDuringACopyAreCopiedToo) {
  add("create table c (n int); insert into c from a; alter table a rename to old; alter table c "
      "rename to a");
  int listings = 0;
  // The draft has read `a` by the time that it looks for the name `old` a second time.
  catalog.on_load_tables = [&](std::span<const TableName> names) {
    if (names[0].name == "old" && ++listings == 2) append("a", "select 9");
    return real_catalog.load_tables(names);
  };
  migrate();
  EXPECT_THAT(rows("a"), ElementsAre("1", "9"));
}

TEST(CopyInSteps, RowsThatArriveAfterTheCopyWasCommittedStopTheRevision) {
  for (const std::string giving_up :
       {"delete from a", "drop table a", "alter table a rename to old"}) {
    MigrationProject project;
    project.catalog.transactions = false;
    project.append("a", "select 1 n");
    project.add(R"(create table way (n int); insert into way from a; create table c (n int);
                   insert into c from way; drop table way;)" +
                giving_up);
    project.catalog.on_commit = [&](const Changes& changes) {
      if (changes.contains(table_name("c"))) project.append("a", "select 9");
      return project.real_catalog.commit(changes);
    };
    for (int run = 0; run < 2; ++run)
      EXPECT_THAT([&] { project.migrate(); }, fails(Exit::Failure, "leave those rows behind"))
          << giving_up;
    EXPECT_THAT(project.rows("a"), ElementsAre("1", "9"));
    EXPECT_THAT(project.migrate({"partial"}), ElementsAre("0001"));
    EXPECT_THAT(project.rows("c"), ElementsAre("1"));
  }
}

TEST_F(Recovery, NothingIsDroppedBeforeItsSuccessorExists) {
  catalog.on_commit = [&](const Changes& changes) {
    if (changes.begin()->first.space == "default") throw Error("not allowed");
    return real_catalog.commit(changes);
  };
  EXPECT_THAT(refusal("drop table a; create table a (n long)"), HasSubstr("not allowed"));
}

TEST_F(Recovery, AHalfDoneRevisionTakesEditsOnlyToWhatIsLeft) {
  add("update a set n = n + 1; update b set n = n + 1");
  migrate_until("b");
  EXPECT_THAT([&] { rollback(); }, fails(Exit::Failure, "cut off halfway"));
  EXPECT_THAT([&] { run({.verb = Verb::Stamp}); }, fails(Exit::Failure, "cut off halfway"));
  write("0001_r.sql", "update a set n = n + 100; update b set n = n + 100");
  EXPECT_THAT([&] { migrate(); }, fails(Exit::Failure, "edited after it was partly applied"));
  EXPECT_THAT([&] { migrate({"edited"}); }, fails(Exit::Failure, "default.a was changed before"));
  write("0001_r.sql", "update a set n = n + 1; update b set n = n + 100");
  migrate({"edited"});
  EXPECT_THAT(rows("a"), ElementsAre("2"));
  EXPECT_THAT(rows("b"), ElementsAre("102"));
}

TEST_F(Recovery, ARenameOfATableThatHasVanishedIsNotPassedOver) {
  add("update b set n = 3; alter table a rename to c");
  before_commit_to("b", [&] { real_catalog.drop_table(*table("a")); });
  EXPECT_THAT([&] { migrate(); }, fails(Exit::Failure, "has dropped or renamed table default.a"));
}

TEST_F(Recovery, ARenameThatLeftBothNamesIsFinished) {
  add("update b set n = 3; alter table a rename to c");
  migrate_until("b");
  real_catalog.register_table(table_name("c"), table("a")->metadata_location);
  migrate();
  EXPECT_EQ(table("a"), nullptr);
  EXPECT_THAT(rows("c"), ElementsAre("1"));
}

TEST_F(Recovery, RepeatingARollbackThatDiedAtItsEndUndoesNoSecondRevision) {
  apply("update a set n = 10");
  apply("update b set n = 20");
  bool dead = false;
  catalog.on_commit = [&](const Changes& changes) {
    if (std::exchange(dead, dead || changes.begin()->first.name == kHistoryTable))
      throw Error("dead");
    return real_catalog.commit(changes);
  };
  EXPECT_THAT([&] { rollback(); }, fails(Exit::Failure, "dead"));
  catalog.on_commit = nullptr;
  now_ms += 2 * lease.ttl_ms;
  EXPECT_THAT(rollback(), ElementsAre("0002"));
  EXPECT_THAT(statuses(), ElementsAre("0001 applied", "0002 rolled_back"));
}

}  // namespace
}  // namespace reble::test
