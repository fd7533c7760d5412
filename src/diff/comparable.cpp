#include "diff/comparable.h"

#include <format>
#include <map>

namespace reble {
namespace {

class FormWriter {
 public:
  explicit FormWriter(const SqlFlavour& flavour) : flavour_(flavour) {}

  [[nodiscard]] std::string form(const std::string& value, const Type& own, const Type& other,
                                 int depth) const {
    if (!own.nested() && !other.nested()) return primitive_form(value, own, other);
    if (own.kind != other.kind) return flavour_.cast(value, {.kind = Kind::String});
    if (own.kind == Kind::Struct) return struct_form(value, own, other, depth);
    const std::string item = std::format("item{}", depth);
    const auto part = [&](size_t i, const std::string& access) {
      return form(access, own.fields[i].type, other.fields[i].type, depth + 1);
    };
    if (own.kind == Kind::List) {
      const std::string element = part(0, item);
      return element == item ? value : fill(flavour_.transform, value, item, element);
    }
    const std::string entry = packed({part(0, field(item, "key")), part(1, field(item, "value"))});
    return fill(flavour_.sort,
                fill(flavour_.transform, std::format("map_entries({})", value), item, entry));
  }

 private:
  [[nodiscard]] std::string field(const std::string& value, std::string_view name) const {
    return fill(flavour_.field, value, flavour_.text(name));
  }

  [[nodiscard]] std::string packed(const Strings& values) const {
    Strings members;
    for (const std::string& value : values)
      members.push_back(fill(flavour_.struct_member, std::format("f{}", members.size()), value));
    return fill(flavour_.make_struct, join(members));
  }

  [[nodiscard]] std::string primitive_form(const std::string& value, const Type& own,
                                           const Type& other) const {
    if (flavour_.type(own) == flavour_.type(other) || can_promote(other, own)) return value;
    if (can_promote(own, other)) return flavour_.cast(value, other);
    // Either cast may round, so both must agree: 9007199254740993 is not the double that it casts
    // to.
    const std::string converted = flavour_.try_cast(value, own, other);
    return own.text() < other.text() ? packed({value, converted}) : packed({converted, value});
  }

  [[nodiscard]] std::string struct_form(const std::string& value, const Type& own,
                                        const Type& other, int depth) const {
    std::map<std::string, std::string> members;  // Sorted, so that both sides agree on the order.
    bool plain = own.text() == other.text();
    for (const Field& part : own.fields) {
      const Field* counterpart = find_named(other.fields, part.name);
      if (counterpart == nullptr) continue;
      const std::string member = field(value, part.name);
      const std::string compared = form(member, part.type, counterpart->type, depth);
      plain = plain && compared == member;
      members[lower(part.name)] = compared;
    }
    if (plain) return value;
    Strings values{value + " IS NOT NULL"};
    values.append_range(members | std::views::values);
    return packed(values);
  }

  const SqlFlavour& flavour_;
};

}  // namespace

std::string comparable(const SqlFlavour& flavour, const std::string& value, const Type& own,
                       const Type& other) {
  return FormWriter(flavour).form(value, own, other, 0);
}

}  // namespace reble
