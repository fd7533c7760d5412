#include "diff/kept_diff.h"

#include <format>

#include "base/files.h"
#include "base/ids.h"
#include "base/version.h"
#include "diff/samples.h"

namespace reble {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SchemaDiff::Retyped, column, before, after)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LastDigits, rows, columns, example)

namespace {

// Enough for a few branches, and for the further diff that `--expect columns=` takes.
constexpr size_t kKeptDiffsOfTable = 4;

void for_each_finding(TableDiff& diff, const auto& visit) {
  auto& [added, removed, retyped, recased, moved] = diff.schema;
  std::apply(
      [&](auto&... finding) { (visit(finding), ...); },
      std::tie(diff.key, added, removed, retyped, recased, moved, diff.added, diff.removed,
               diff.changed, diff.rows_after, diff.columns_changed, diff.added_rows,
               diff.removed_rows, diff.changed_rows, diff.changed_rows_before, diff.changed_columns,
               diff.last_digits, diff.tolerance, diff.ignored, diff.basis, diff.basis_note,
               diff.newer_input, diff.warnings, diff.concentrations, diff.totals));
}

// A diff with the number of samples that it was asked for.
struct KeptDiff {
  TableDiff diff;
  int64_t samples = 0;

  // Fewer samples are the first of more, unless they are very few or were shortened.
  [[nodiscard]] bool answers(const DiffOptions& options) const {
    const int64_t wanted = options.sample_limit.value_or(0);
    return (!options.with_summary || !diff.totals.is_null()) &&
           (wanted == samples ||
            (wanted < samples && (wanted == 0 || wanted >= kRowsAtAGlance) &&
             !std::ranges::contains(diff.warnings, std::string_view(kShortenedSamples))));
  }

  TableDiff answer(const DiffOptions& options) && {
    const auto wanted = static_cast<size_t>(options.sample_limit.value_or(0));
    for (Json* rows : {&diff.added_rows, &diff.removed_rows, &diff.changed_rows,
                       &diff.changed_rows_before, &diff.changed_columns})
      rows->get_ref<Json::array_t&>().resize(std::min(rows->size(), wanted));
    if (wanted == 0) diff.last_digits.example = nullptr;
    if (!options.with_summary) diff.concentrations = diff.totals = nullptr;
    return std::move(diff);
  }
};

std::optional<KeptDiff> recall(const fs::path& file, TableDiff diff) {
  try {
    Json stored = parse_json(read_file(file));
    size_t next = 1;
    for_each_finding(diff, [&](auto& finding) { stored.at(next++).get_to(finding); });
    return KeptDiff{std::move(diff), stored.at(0)};
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

void remember(const fs::path& file, KeptDiff& kept) {
  Json stored = Json::array({kept.samples});
  for_each_finding(kept.diff, [&](const auto& finding) { stored.push_back(Json(finding)); });
  std::error_code ignored;
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  for (const fs::path& other : fs::directory_iterator(file.parent_path(), ignored))
    newest_first.emplace(fs::last_write_time(other, ignored), other);
  for (const fs::path& old :
       newest_first | std::views::values | std::views::drop(kKeptDiffsOfTable - 1))
    fs::remove(old, ignored);
  try {
    write_file(file, dump_json(stored));
  } catch (const Error&) {
    return;  // A checkout may be read-only.
  }
}

}  // namespace

std::string identity_of(const TableState& state) {
  if (!state.table) return "none";
  const TableMetadata& table = state.table->metadata;
  return dump_json({table.uuid, state.snapshot_id.value_or(0),
                    state.snapshot() == nullptr ? "" : state.snapshot()->manifest_list,
                    to_json(state.schema()),
                    property(table.properties, "schema.name-mapping.default")});
}

TableDiff diff_once(const DiffCache& cache, const EngineOptions& engines,
                    const std::function<std::string()>& before, const TableState& after,
                    const DiffOptions& options,
                    const std::function<TableDiff(const DiffOptions&)>& compute) {
  if (cache.folder.empty() || options.schema_only || !options.sample_limit ||
      !options.export_file.empty() || !options.rows_file.empty() ||
      rows_recorded(after) < cache.least_rows)
    return compute(options);
  const std::string old_side = before();
  if (old_side.empty()) return compute(options);
  const TableName& table = after.table->name;
  const Json question = {kVersion,
                         old_side,
                         identity_of(after),
                         options.key,
                         options.leniency.ignored_columns,
                         options.leniency.tolerance.value_or(-1),
                         options.sets_last_digits_apart,
                         name_of(options.engine),
                         engines.settings_that_shape_rows(),
                         engines.spark.settings};
  const fs::path file = cache.folder / sha256_hex(table.text()).substr(0, 16) /
                        (sha256_hex(dump_json(question)) + ".json");
  if (auto kept = recall(file, {.table = table, .engine = options.engine});
      kept && kept->answers(options))
    return std::move(*kept).answer(options);
  DiffOptions more = options;
  if (options.with_summary)
    more.sample_limit = std::max(*options.sample_limit, cache.usual_samples);
  KeptDiff fresh{compute(more), *more.sample_limit};
  // The SQL that could not be run may well run next time.
  if (fresh.diff.basis != Basis::StaleTable) remember(file, fresh);
  return fresh.answers(options) ? std::move(fresh).answer(options) : compute(options);
}

}  // namespace reble
