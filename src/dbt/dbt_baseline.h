#pragma once

#include "dbt/dbt_project.h"
#include "project/git_baseline.h"

namespace reble {

// Only dbt could compile a past commit, and that takes seconds for each. So this goes by the files
// that a version was made from: see ModelVersion::ingredients.
class DbtBaseline : public GitBaseline {
 public:
  // `project` is asked for only when it is needed.
  DbtBaseline(std::function<DbtProject&()> project, Checkout checkout, const fs::path& root,
              const fs::path& folder)
      : GitBaseline(std::move(checkout), root, folder), project_(std::move(project)) {}

  bool shows_edit(const Model& model) override;
  std::optional<Model> model_before(const Model& /*model*/) override { return std::nullopt; }
  std::optional<bool> is_committed(const Model& model) override;
  bool has_committed_settings() override;
  Strings checks_lifted(const std::vector<const Model*>& models) override;
  // False while a file of that name is there, as for a disabled model or one in another schema.
  bool had_model(const std::string& name, Point point) override;
  std::optional<bool> ever_had(const std::string& name) override;
  std::optional<bool> ever_declared(
      const Model& /*model*/, const std::function<bool(const Declaration&)>& /*matches*/) override {
    return std::nullopt;
  }
  std::optional<bool> has_taken_in(const Model& model, const ModelVersion& version,
                                   const std::optional<ModelVersion>& replaced,
                                   const DefinitionList& typed) override;
  std::optional<Model> read_earlier(std::string_view sql, const std::string& name) override;

 private:
  const std::optional<fs::path>& tracked(const std::string& file);
  std::string digest_at(const std::string& commit, const std::string& file);
  bool has_content(const std::string& file, const std::string& wanted, const std::string& replaced);
  std::vector<fs::path> folders(const char* kind);

  std::function<DbtProject&()> project_;
  std::map<std::string, std::optional<fs::path>> tracked_;
  std::map<std::pair<std::string, std::string>, std::string> digests_;
  std::optional<std::optional<std::string>> branch_point_;
  std::optional<std::vector<GitCheckout::Ancestor>> commits_;
  std::map<Point, std::set<std::string>> deleted_names_;
  std::optional<std::set<std::string>> past_names_;
};

}  // namespace reble
