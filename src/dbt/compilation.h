#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "base/files.h"
#include "bridge/python_host.h"
#include "project/late_sql.h"

namespace reble {

// What dbt-core makes of a project. It is kept in a cache, so that Python starts only when a file,
// a variable or an answer that dbt read has changed. Thread-safe.
class DbtCompilation {
 public:
  // `settings` are for the worker; see docs/internals/architecture.md.
  DbtCompilation(Json settings, Environment environment, std::shared_ptr<PythonHost> python);

  // Each throws Error with Exit::BadModel if dbt cannot read the project.
  const Json& project() { return section(0); }
  const Json& tests() { return section(1); }
  const Json& graph() { return section(2); }

  // A late model or test, or a unit test, as the warehouse's answers make it.
  Json render(const std::string& id, const AskWarehouse& ask);

  [[nodiscard]] const Environment& environment() const { return environment_; }
  [[nodiscard]] fs::path cache_folder() const { return settings_.at("cache").get<std::string>(); }

 private:
  const Json& section(size_t position);
  void load();
  Json request(const std::string& operation, Json fields = Json::object(), const Serve& serve = {});
  [[nodiscard]] std::string digest_of_files(const Json& watched) const;
  [[nodiscard]] std::string digest_of_environment(const Json& names) const;
  [[nodiscard]] bool still_holds(const Json& rendering, const AskWarehouse& ask) const;
  void refuse_edit_meanwhile();

  Json settings_;
  Environment environment_;
  std::shared_ptr<PythonHost> python_;
  std::mutex mutex_;
  Json head_;  // What the sections were made from.
  Strings lines_;
  std::array<std::optional<Json>, 3> sections_;
  bool has_parsed_ = false;
};

}  // namespace reble
