#pragma once

#include "base/files.h"
#include "iceberg/table.h"

namespace reble {

// Which namespace each file's table goes to.
struct Placement {
  std::string default_space = "default";
  bool lowers_namespaces = false;
  Properties by_folder;  // "staging/shop", in lower case. The empty one stands for every folder.

  // A model's name: bare in the default namespace, and qualified in any other. `declared` may have
  // a namespace of its own, `file` starts at the folder of models or of seeds, and `usual` is the
  // namespace of a file in no listed folder.
  [[nodiscard]] std::string name_of(const std::string& declared, const fs::path& file,
                                    const std::string& usual = {}) const;
};

// The table of a model with this name, as that is spelt.
TableName table_called(const std::string& name, const std::string& default_space);

bool can_be_table_name(std::string_view name);
bool can_be_namespace(std::string_view space);

}  // namespace reble
