#pragma once

#include <functional>

#include "project/git.h"
#include "project/sql_files/loader.h"
#include "query/definitions.h"

namespace reble {

// What a past commit's files cannot tell alone.
struct PastContext {
  std::filesystem::path config_file;
  // Those of a reble.yml, under today's profile and environment.
  std::function<DefinitionList(std::string_view bytes)> variables_in;
  std::function<const Definitions&()> today;
};

// In lower case, for a file below the models' folder. Empty if it was no model.
std::string model_name_in(const std::string& path, std::string_view bytes,
                          const Placement& placement);
// Empty for a file that can have been no seed.
std::optional<std::string> past_seed_source(const std::string& name, std::string_view bytes);

// The models and definitions of one commit after another. Each costs only what differs from the
// last.
class PastProject {
 public:
  struct Step {
    // By model, for the files that differ. Null: there is none now.
    std::map<std::string, std::shared_ptr<const std::string>> texts;
    // The same object as before if none differs. Null if they cannot be read.
    std::shared_ptr<const Definitions> definitions;
  };

  PastProject(const GitCheckout& checkout, const ProjectFolders& folders,
              const PastContext& context);

  // Throws Error if git lacks the commit's files.
  Step move_to(const std::string& commit);

 private:
  bool take_models(const std::string& commit, Step& step);
  void take_seeds(const std::string& commit, Step& step);
  bool take_macros(const std::string& commit);
  bool take_config(const std::string& commit);
  [[nodiscard]] Definitions gather() const;

  const GitCheckout& checkout_;
  const ProjectFolders& folders_;
  const PastContext& context_;
  std::string commit_;
  Properties names_;  // These three go by path.
  std::map<std::string, DefinitionPtr> inline_models_;
  std::map<std::string, std::optional<DefinitionList>> macros_;
  std::optional<std::string> config_;
  std::shared_ptr<const Definitions> definitions_;
};

}  // namespace reble
