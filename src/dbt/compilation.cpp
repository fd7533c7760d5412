#include "dbt/compilation.h"

#include <format>

#include "base/ids.h"
#include "base/threads.h"
#include "project/cache_file.h"
#include "project/sql_files/model_reader.h"

namespace reble {
namespace {

// One for main and one for a branch, or for a first build and the later ones.
constexpr size_t kRenderingsKept = 2;
// The worker refuses a longer file, whatever the rest holds.
constexpr int64_t kDigestedBytes = (int64_t{32} << 20) + 1;

bool is_read_by_dbt(const fs::path& file) {
  constexpr std::array kEndings{".sql", ".yml",   ".yaml", ".csv",   ".md",
                                ".py",  ".jinja", ".j2",   ".jinja2"};
  return std::ranges::contains(kEndings, lower(file.extension().string())) &&
         !file.filename().string().starts_with('.');
}

std::string digest_of_answer(const Json& answer) { return sha256_hex(dump_json(answer)); }

}  // namespace

DbtCompilation::DbtCompilation(Json settings, Environment environment,
                               std::shared_ptr<PythonHost> python)
    : settings_(std::move(settings)),
      environment_(std::move(environment)),
      python_(std::move(python)) {}

Json DbtCompilation::request(const std::string& operation, Json fields, const Serve& serve) {
  // The project's own .gitignore is not ours to change.
  if (const fs::path ignored = cache_folder().parent_path() / ".gitignore"; !fs::exists(ignored))
    write_file(ignored, "*\n");
  make_folder(cache_folder());
  fields.update({{"op", operation}, {"settings", settings_}});
  return python_->ask(fields, serve);
}

std::string DbtCompilation::digest_of_files(const Json& watched) const {
  std::vector<fs::path> files;
  for (const Json& file : watched.at("files")) files.emplace_back(file.get<std::string>());
  for (const Json& folder : watched.at("folders"))
    files.append_range(find_files(folder.get<std::string>(), is_read_by_dbt));
  Strings digests;
  for (const fs::path& file : files) {
    if (std::error_code ignored; fs::is_regular_file(file, ignored))
      digests.push_back(
          std::format("{} {}", file.string(), sha256_hex(read_file(file, 0, kDigestedBytes))));
  }
  std::error_code ignored;
  for (const auto& package :
       fs::directory_iterator(watched.at("packages").get<std::string>(), ignored))
    digests.push_back(package.path());
  std::ranges::sort(digests);
  return sha256_hex(dump_json(settings_) + join(digests));
}

std::string DbtCompilation::digest_of_environment(const Json& names) const {
  Json values = Json::array();
  for (const Json& name : names) {
    const auto found = environment_.find(name.get<std::string>());
    values.push_back(found == environment_.end() ? Json() : Json(found->second));
  }
  return digest_of_answer(values);
}

void DbtCompilation::load() {
  const fs::path file = cache_folder() / "compiled";
  if (lines_ = split(read_cache(file), '\n'); lines_.size() == sections_.size() + 1) {
    head_ = parse_json(lines_.back());
    if (head_.at("values") == digest_of_environment(head_.at("environment")) &&
        head_.at("files") == digest_of_files(head_.at("watched")))
      return;
  }
  lines_.clear();
  // The files are read before dbt reads them, so that an edit in between is not missed for good.
  const Json watched = request("watch");
  const std::string files = digest_of_files(watched);
  const Json compiled = request("compile");
  has_parsed_ = true;
  head_ = {{"watched", watched},
           {"files", files},
           {"environment", compiled.at("environment")},
           {"values", digest_of_environment(compiled.at("environment"))}};
  for (const char* name : {"project", "tests", "graph"})
    lines_.push_back(dump_json(compiled.at(name)));
  lines_.push_back(dump_json(head_));
  write_cache(file, join(lines_, "\n"));
}

const Json& DbtCompilation::section(size_t position) {
  const std::scoped_lock lock(mutex_);
  if (lines_.empty()) load();
  std::optional<Json>& parsed = sections_.at(position);
  return parsed ? *parsed : parsed.emplace(parse_json(lines_.at(position)));
}

bool DbtCompilation::still_holds(const Json& rendering, const AskWarehouse& ask) const {
  try {
    return rendering.at("files") == head_.at("files") &&
           rendering.at("values") == head_.at("values") &&
           rendering.at("own_values") ==
               digest_of_environment(rendering.at("entry").at("environment")) &&
           std::ranges::all_of(rendering.at("asked"), [&](const Json& pair) {
             return pair[1] == digest_of_answer(ask(pair[0]));
           });
  } catch (const Error&) {
    throw_if_interrupted();
    return false;  // The template may have a way round it, and otherwise says where it was.
  }
}

// The SQL would be of another version than the one that its build records.
void DbtCompilation::refuse_edit_meanwhile() {
  const std::scoped_lock lock(mutex_);
  if (!has_parsed_ && head_.at("files") != digest_of_files(head_.at("watched")))
    throw Error("a file of the dbt project was changed during this command", "run it again");
  has_parsed_ = true;
}

Json DbtCompilation::render(const std::string& id, const AskWarehouse& ask) {
  project();
  const fs::path file = cache_folder() / "renderings" / sha256_hex(id);
  const std::string cached = read_cache(file);
  Json renderings = cached.empty() ? Json::array() : parse_json(cached);
  std::map<std::string, Json> answers;
  const AskWarehouse ask_once = [&](const Json& question) {
    const std::string key = dump_json(question);
    return answers.contains(key) ? answers.at(key) : answers[key] = ask(question);
  };
  for (const Json& rendering : renderings) {
    if (still_holds(rendering, ask_once)) return rendering.at("entry");
  }
  Json asked = Json::array();
  bool has_all_answers = true;
  Json entry = request("render", {{"id", id}}, [&](const Json& question) {
    const bool had_all = std::exchange(has_all_answers, false);
    Json answer = ask_once(question);
    has_all_answers = had_all;
    asked.push_back(Json::array({question, digest_of_answer(answer)}));
    return answer;
  });
  refuse_edit_meanwhile();
  if (!has_all_answers || !entry.at("clock").empty()) return entry;
  renderings.insert(renderings.begin(),
                    Json{{"files", head_.at("files")},
                         {"values", head_.at("values")},
                         {"own_values", digest_of_environment(entry.at("environment"))},
                         {"asked", asked},
                         {"entry", entry}});
  if (renderings.size() > kRenderingsKept) renderings.erase(kRenderingsKept);
  write_cache(file, dump_json(renderings));
  return entry;
}

}  // namespace reble
