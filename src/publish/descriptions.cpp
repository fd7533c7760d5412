#include "publish/descriptions.h"

#include "base/ids.h"

namespace reble {
namespace {

void set_docs(Fields& fields, const std::string& above,
              const std::function<std::string(const Field&, const std::string&)>& doc_of) {
  for (Field& field : fields) {
    const std::string name = above + lower(field.name);
    field.doc = doc_of(field, name);
    set_docs(field.type.fields, name + ".", doc_of);
  }
}

}  // namespace

std::string Descriptions::digest() const {
  return sha256_hex(table + "\n" + dump_json(Json(columns))).substr(0, 16);
}

Descriptions descriptions_in(const Declaration& model, std::string author) {
  return {model.description, model.column_descriptions, std::move(author)};
}

Fields with_docs(Fields columns, const Descriptions& given, const Fields& base,
                 const Descriptions& earlier) {
  set_docs(columns, "", [&](const Field& field, const std::string& name) -> std::string {
    if (given.columns.contains(name)) return given.columns.at(name);
    const std::vector<const Field*> path = path_to(base, field.id);
    if (path.empty() || path.back()->doc == property(earlier.columns, lower(dotted_name(path))))
      return {};
    return path.back()->doc;
  });
  return columns;
}

Fields without_docs(Fields columns) { return with_docs(std::move(columns), {}, {}, {}); }

std::optional<Update> comment_update(const TableMetadata& table, const Descriptions& given,
                                     const Descriptions& earlier) {
  const std::string now = property(table.properties, kCommentKey);
  if (now == given.table) return std::nullopt;
  if (!given.table.empty()) return SetProperties{{{kCommentKey, given.table}}};
  if (now == earlier.table) return RemoveProperties{{kCommentKey}};
  return std::nullopt;
}

}  // namespace reble
