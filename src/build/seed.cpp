#include "build/seed.h"

#include <format>

#include "build/contract.h"
#include "build/output_table.h"
#include "diff/row_patch.h"
#include "engine/duckdb/sql_text.h"
#include "ingest/conversion.h"
#include "ingest/csv.h"
#include "ingest/inference.h"

// Reads a seed as `load` reads a file for a new table, and replaces the table's rows by its own.
namespace reble {
namespace {

CsvOptions csv_options_of(const SeedSettings& settings) {
  using enum CsvOptions::Quotes;
  const CsvOptions::Quotes stated = settings.quotes == "csv" ? Csv : None;
  return {settings.header_line, settings.quotes.empty() ? Unstated : stated,
          settings.keeps_empty_rows};
}

// The reader's advice names the flags of `load`, for which a seed has settings.
std::string in_terms_of_settings(const std::string& advice, const Model& seed) {
  std::string text = replace_all(advice, "pass --", "set --");
  for (const auto& [flag, setting] : {std::pair{"--header-line", "header_line"},
                                      {"--quotes ", "quotes: "},
                                      {"--keep-empty-rows", "keep_empty_rows: true"}})
    text = replace_all(text, flag, setting);
  return text == advice ? text
                        : std::format("{} (under seeds.tables.{} in reble.yml)", text, seed.name);
}

class SeedRows {
 public:
  SeedRows(const BuildSite& site, const Model& seed)
      : seed_(seed),
        session_(site.engine, site.warehouse.storage),
        reader_(session_, no_columns_, csv_options_of(seed.seed), report_) {
    try {
      seed.seed.stated ? read_as_stated(*seed.seed.stated) : read();
    } catch (const Error& error) {
      if (error.code() != Exit::Failure) throw;
      const bool is_placed = std::string_view(error.what()).starts_with(seed.query.origin);
      throw Error(Exit::BadModel, error.what(), in_terms_of_settings(error.hint(), seed))
          .at(is_placed ? "" : seed.query.origin);
    }
    for (const std::string& warning : report_.warnings())
      site.report.warn(in_terms_of_settings(warning, seed));
  }

  [[nodiscard]] const Fields& columns() const { return rows_.columns; }
  std::vector<DataFile> write(const WriteTarget& target) { return session_.write(rows_, target); }

 private:
  void read() {
    std::vector<SourceFile> files{reader_.open_text(csv_of(seed_), seed_.query.origin)};
    SourceFile& file = files.front();
    file.name = seed_.query.origin;
    for (const SourceFile::Column& column : file.columns)
      rows_.columns.push_back({.name = column.name, .type = column.type});
    check_storable(rows_.columns);
    rows_.columns = infer_columns(session_, files);
    for (const Field& stated : seed_.seed.types) {
      const size_t position = position_of(stated.name, "columns");
      file.columns[position].is_proven = false;
      rows_.columns[position].type = stated.type;
    }
    Strings values;
    for (const auto& [column, field] : std::views::zip(file.columns, rows_.columns))
      values.push_back(
          std::format("{} AS c{}", exact_conversion(file, column, field.type), values.size()));
    // Kept, so that a value which does not fit is found before anything is written.
    session_.keep("__reble_seed",
                  std::format("SELECT {} FROM {}", join(values), numbered_rows(file.from)),
                  values.size());
    rows_.from =
        std::format("(SELECT {} FROM __reble_seed) AS q", sql::numbered("c", values.size()));
    check_key();
  }

  void read_as_stated(const StatedCsv& csv) {
    Strings columns;
    for (const TypedColumn& column : csv.columns) {
      rows_.columns.push_back({.name = column.name, .type = type_of(session_.engine(), column)});
      columns.push_back(std::format("{}: {}", sql::text(column.name),
                                    sql::text(sql::type(rows_.columns.back().type))));
    }
    const fs::path file = session_.engine().options().file_search_path / seed_.query.origin;
    const std::string aliases = sql::numbered("c", columns.size());
    std::string quoting =
        csv.quote.empty() ? "" : std::format(", quote = {0}, escape = {0}", sql::text(csv.quote));
    if (csv.mixes_line_ends) quoting += ", strict_mode = false";
    const std::string rows = std::format(
        "FROM read_csv({}, header = true, skip = 0, comment = '', delim = {}, "
        "nullstr = [{}], columns = {{{}}}, auto_detect = true{}) AS q({})",
        sql::path(file.string()), sql::text(csv.delimiter),
        join(csv.nulls | std::views::transform(sql::text)), join(columns), quoting, aliases);
    try {
      session_.keep("__reble_seed", rows, columns.size());
    } catch (const Error& error) {
      if (error.code() != Exit::Failure) throw;
      throw Error(csv_problem(error),
                  "correct the file, or give the column a type under the seed's column_types");
    }
    rows_.from = std::format("(SELECT {} FROM __reble_seed) AS q", aliases);
  }

  void check_key() {
    std::vector<size_t> key;
    for (const std::string& name : seed_.key) key.push_back(position_of(name, "key"));
    try {
      if (!key.empty()) refuse_repeats(session_, rows_.from, rows_.columns, key);
    } catch (const RepeatedKey& error) {
      throw Error(error.what(), std::format("remove one, or correct {}.key", seed_.seed.place));
    }
  }

  [[nodiscard]] size_t position_of(const std::string& name, std::string_view setting) const {
    if (const Field* column = find_named(rows_.columns, name)) return column - rows_.columns.data();
    throw Error(std::format("it has no column {}, which is named in {}.{}", name, seed_.seed.place,
                            setting),
                "its columns are " + join(rows_.columns | std::views::transform(&Field::name)));
  }

  const Model& seed_;
  const Fields no_columns_;
  Report report_;
  DuckDbSession session_;
  SourceReader reader_;
  Relation rows_;
};

}  // namespace

Fields seed_columns(const BuildSite& site, const Model& seed) {
  return SeedRows(site, seed).columns();
}

Attempt load_seed(const BuildJob& job) {
  SeedRows rows(job.site, job.model);
  TableWrite write{.target = prepare_output(job, rows.columns())};
  write.added = rows.write(target_in(write.target));
  return Written{std::move(write)};
}

}  // namespace reble
