#include "base/files.h"
#include "engine/data_writer.h"
#include "iceberg/delete_index.h"
#include "maintenance/compact.h"
#include "maintenance/copy/copy.h"
#include "maintenance/expire.h"
#include "maintenance/orphans.h"
#include "support_migrations.h"

namespace reble::test {
namespace {

class Upkeeping : public MigrationTest {
 protected:
  Upkeeping() {
    append("t", "from (values (10), (20)) v(id)");
    append("t", "select 30");
  }

  Json compact_t(const CompactOptions& options = {}) {
    return compact_table(upkeep, table_name("t"), options);
  }
  Json expire_t(const ExpireOptions& options = {.max_age_ms = 0}) {
    return expire_snapshots(upkeep, table_name("t"), options);
  }

  void delete_by_position(int position) {
    const TableState now = state("t");
    const Schema columns{
        .fields = {{.id = kDeletePathFieldId, .name = "file_path", .type = {.kind = Kind::String}},
                   {.id = kDeletePositionFieldId, .name = "pos", .type = {.kind = Kind::Long}}}};
    DuckDbSession session(engine, storage);
    const std::string path = plan_scan(storage, now).tasks.at(0).file.path;
    auto files =
        write_data_files(session, session.stage({std::format("select '{}', {}", path, position)}),
                         {now.table->metadata, columns});
    files.at(0).content = Content::PositionDeletes;
    commit_with_retry(direct(), [&](Transaction& transaction) {
      const Snapshot head = transaction.add_snapshot(
          *now.table, {.parent_id = now.snapshot_id, .files = files, .schema_id = now.schema_id});
      transaction.move_branch(*now.table, kMain, head.id);
    });
  }

  // Lets another writer in just before our first commit to the table.
  void race(std::function<void()> rival) {
    catalog.on_commit = [this, rival = std::move(rival)](const Changes& changes) mutable {
      if (rival && changes.contains(table_name("t"))) std::exchange(rival, nullptr)();
      return real_catalog.commit(changes);
    };
  }

  Warehouse reached = warehouse();
  Upkeep upkeep{reached, engine, report, "default"};
};

TEST_F(Upkeeping, CompactionAppliesDeletesAndDropsTheirFiles) {
  delete_by_position(1);
  append("t", "from (values (40), (50))");
  delete_by_equality("t", "select 40");
  const Json result = compact_t();
  EXPECT_THAT(rows("t"), ElementsAre("10", "30", "50"));
  EXPECT_EQ(result.at("files_after"), 1);
  EXPECT_EQ(result.at("delete_files_after"), 0);
  EXPECT_TRUE(is_compaction(*state("t").snapshot()));
  EXPECT_EQ(compact_t().at("rewrites_manifests"), false);
}

TEST_F(Upkeeping, AnEqualityDeleteDuringACompactionStillApplies) {
  race([&] { delete_by_equality("t", "select 30"); });
  const Json result = compact_t();
  EXPECT_THAT(rows("t"), ElementsAre("10", "20"));
  // The rewrite was kept, and the delete with it.
  EXPECT_EQ(result.at("files_after"), 1);
  EXPECT_EQ(result.at("delete_files_after"), 1);
}

TEST_F(Upkeeping, APositionDeleteDuringACompactionHasItRedone) {
  race([&] { delete_by_position(0); });
  EXPECT_EQ(compact_t().at("delete_files_after"), 0);
  EXPECT_THAT(rows("t"), ElementsAre("20", "30"));
}

TEST_F(Upkeeping, AppendsAndOverwritesDuringACompactionSurvive) {
  race([&] { append("t", "select 40"); });
  compact_t();
  EXPECT_THAT(rows("t"), ElementsAre("10", "20", "30", "40"));
  race([&] { overwrite("t", "select 50"); });
  compact_t();
  EXPECT_THAT(rows("t"), ElementsAre("50"));
}

TEST_F(Upkeeping, SortingKeepsTheSignOfZero) {
  append("zeros", "from (values (-0.0::double), (1)) v(x)");
  compact_table(upkeep, table_name("zeros"),
                {.sorts = true, .sort_by = parse_layout_terms("x desc", true)});
  DuckDbSession session(engine, storage);
  session.bind_table({"zeros"}, state("zeros"), {});
  EXPECT_EQ(Json(session.rows("select x::varchar from zeros")),
            Json::parse(R"([["1.0"], ["-0.0"]])"));
}

TEST_F(Upkeeping, ATagThatIsMadeDuringAnExpiryKeepsItsSnapshotAndFiles) {
  const int64_t first = history("t").back();
  overwrite("t", "select 40");
  race([&] { update("t", {SetRef{"late", {.snapshot_id = first, .is_tag = true}}}); });
  EXPECT_EQ(expire_t().at("expired_count"), 1);
  EXPECT_THAT(rows("t", "late"), ElementsAre("10", "20"));
}

TEST_F(Upkeeping, NoFileGoesWhileTheOutcomeOfAnExpiryIsUnknown) {
  overwrite("t", "select 40");
  const Strings before = folder.files();
  catalog.on_commit = [](const Changes& /*changes*/) {
    return CommitResult{CommitResult::Outcome::Unknown, "timed out"};
  };
  EXPECT_THAT([&] { expire_t(); }, fails(Exit::Failure, "unknown"));
  EXPECT_EQ(folder.files(), before);
}

TEST_F(Upkeeping, ARetentionPropertyThatCannotBeReadStopsAnExpiry) {
  update("t", {SetProperties{{{"history.expire.min-snapshots-to-keep", "ten"}}}});
  EXPECT_THAT([&] { expire_t(); }, fails(Exit::Failure, "min-snapshots-to-keep is 'ten'"));
}

TEST_F(Upkeeping, AnyGcSettingButTrueSparesTheFiles) {
  update("t", {SetProperties{{{"gc.enabled", "off"}}}});
  EXPECT_THROW(expire_t(), Skipped);
}

TEST_F(Upkeeping, ACopyRefusesTextThatItsColumnWouldRound) {
  for (const auto& [type, text, fits] : std::vector<std::tuple<std::string, std::string, bool>>{
           {"decimal(38, 2)", "12345678901234567.891", false},
           {"decimal(38, 2)", "1.500", true},
           {"bigint", "9007199254740992.4", false},
           {"bigint", "1.5e3", true},
           {"float", "16777217", false},
           {"float", "0.1", true},
           {"date", "2031-03-09 10:00", false},
           {"timestamp", "2031-03-09 10:00:00.0000001", false}}) {
    const std::string name = underscored(type + text);
    append("from_" + name, std::format("select '{}' as x", text));
    create_empty(name, std::format("select null::{} as x", type));
    Json result;
    const auto copy = [&] {
      copy_table({reached, reached, engine, report}, {table_name("from_" + name), table_name(name)},
                 true, result);
    };
    if (fits) {
      EXPECT_NO_THROW(copy()) << text;
    } else {
      EXPECT_THAT(copy, fails(Exit::Failure, "cannot hold the source's " + text));
    }
  }
}

TEST_F(Upkeeping, ATableThatIsRegisteredTwiceLosesNoFile) {
  real_catalog.register_table(table_name("twin"), table("t")->metadata_location);
  overwrite("t", "select 40");
  EXPECT_THAT([&] { expire_t(); }, fails(Exit::Failure, "also registered as default.twin"));
  EXPECT_THAT([&] { sweep_orphans(upkeep, table_name("t"), {.deletes = true}); },
              fails(Exit::Failure, "default.twin is in the same folder"));
  EXPECT_THAT(rows("twin"), ElementsAre("10", "20", "30"));
}

}  // namespace
}  // namespace reble::test
