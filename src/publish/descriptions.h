#pragma once

#include "catalog/transaction.h"
#include "project/model.h"

namespace reble {

// The table property in which other engines look for a table's description.
inline constexpr const char* kCommentKey = "comment";

// What a model said of its table. Provenance has it, to tell these docs from those of other tools.
struct Descriptions {
  std::string table;
  Properties columns;  // By dotted name in lower case.
  std::string author;  // Of the last change. Empty if the model never had any.

  // Equal for those that say the same.
  [[nodiscard]] std::string digest() const;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Descriptions, table, columns, author)

Descriptions descriptions_in(const Declaration& model, std::string author = {});

// The columns with the docs that are given. Any other has its doc in `base`, unless that came from
// the `earlier` descriptions.
Fields with_docs(Fields columns, const Descriptions& given, const Fields& base,
                 const Descriptions& earlier);
Fields without_docs(Fields columns);

// What a promote does to the table's comment, if anything.
std::optional<Update> comment_update(const TableMetadata& table, const Descriptions& given,
                                     const Descriptions& earlier);

}  // namespace reble
