#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <innet/io/text/p4info_document.hpp>
#include <innet/p4runtime/detail/wire.hpp>

/// A P4Info between the wire, on which a switch has it, and the tree of its text format.
namespace innet::detail::p4info {

/// The messages of p4/config/v1/p4info.proto and p4types.proto, as `NAME = FIELD:NUMBER:TYPE ...`.
/// A type is `number`, `text`, a message, an enumeration, or `*` and a message for a map to those.
/// An enumeration lists `WORD:NUMBER`. What a server has no use for is left out: documentation,
/// source locations, structured annotations, and the initial defaults, which the program has.
inline constexpr std::string_view definitions = R"(
P4Info = pkg_info:1:PkgInfo tables:2:Table actions:3:Action action_profiles:4:Profile
  counters:5:Counter direct_counters:6:DirectCounter meters:7:Counter direct_meters:8:DirectCounter
  controller_packet_metadata:9:Header value_sets:10:ValueSet registers:11:Register
  digests:12:Register type_info:200:Types;
PkgInfo = name:1:text version:2:text annotations:4:text arch:5:text organization:6:text
  contact:7:text url:8:text;
Preamble = id:1:number name:2:text alias:3:text annotations:4:text;
Table = preamble:1:Preamble match_fields:2:Key action_refs:3:ActionRef
  const_default_action_id:4:number implementation_id:6:number direct_resource_ids:7:number
  size:8:number idle_timeout_behavior:9:Idle is_const_table:10:number has_initial_entries:11:number;
Key = id:1:number name:2:text annotations:3:text bitwidth:4:number match_type:5:MatchType
  other_match_type:7:text type_name:8:Named;
ActionRef = id:1:number annotations:2:text scope:3:Scope;
Action = preamble:1:Preamble params:2:Param;
Param = id:1:number name:2:text annotations:3:text bitwidth:4:number type_name:6:Named;
Profile = preamble:1:Preamble table_ids:2:number with_selector:3:number size:4:number
  max_group_size:5:number;
Counter = preamble:1:Preamble spec:2:Spec size:3:number index_type_name:4:Named;
DirectCounter = preamble:1:Preamble spec:2:Spec direct_table_id:3:number;
Spec = unit:1:Unit type:2:MeterType;
Header = preamble:1:Preamble metadata:2:Metadata;
Metadata = id:1:number name:2:text annotations:3:text bitwidth:4:number type_name:5:Named;
ValueSet = preamble:1:Preamble match:2:Key size:3:number;
Register = preamble:1:Preamble type_spec:2:Type size:3:number index_type_name:4:Named;
Types = structs:1:*Struct headers:2:*HeaderType enums:4:*Enum error:5:Errors new_types:7:*NewType;
Type = bitstring:1:Bits bool:2:Named tuple:3:Tuple struct:4:Named header:5:Named enum:9:Named
  error:10:Named serializable_enum:11:Named new_type:12:Named;
Named = name:1:text;
Bits = bit:1:Width int:2:Width varbit:3:Width;
Width = bitwidth:1:number max_bitwidth:1:number;
Tuple = members:1:Type;
Struct = members:1:Member;
Member = name:1:text type_spec:2:Type;
HeaderType = members:1:HeaderMember;
HeaderMember = name:1:text type_spec:2:Bits;
Enum = members:1:Named;
Errors = members:1:text;
NewType = original_type:1:Type translated_type:2:Translation;
Translation = uri:1:text sdn_bitwidth:2:number sdn_string:3:Named;
number = false:0 true:1;
MatchType = UNSPECIFIED:0 EXACT:2 LPM:3 TERNARY:4 RANGE:5 OPTIONAL:6;
Idle = NO_TIMEOUT:0 NOTIFY_CONTROL:1;
Scope = TABLE_AND_DEFAULT:0 TABLE_ONLY:1 DEFAULT_ONLY:2 GROUP_ACTION:3;
Unit = UNSPECIFIED:0 BYTES:1 PACKETS:2 BOTH:3;
MeterType = TWO_RATE_THREE_COLOR:0 SINGLE_RATE_THREE_COLOR:1 SINGLE_RATE_TWO_COLOR:2;
)";

/// A message's field or, with no type, an enumeration's word.
struct Member {
  std::string name;
  std::uint32_t number;
  std::string_view type;
};

inline const std::vector<Member>& members_of(std::string_view type) {
  static const auto types = [] {
    std::map<std::string_view, std::vector<Member>> all;
    for (const auto definition : split(definitions, ';')) {
      const auto sides = split(definition, '=');
      for (const auto word : split(sides[1], ' ')) {
        const auto parts = split(word, ':');
        all[sides[0]].push_back({std::string(parts[0]),
                                 parse_number<std::uint32_t>(parts[1]).value(),
                                 parts.size() > 2 ? parts[2] : ""});
      }
    }
    return all;
  }();
  return types.at(type);
}

inline bool is_scalar(std::string_view type) {
  return type == "text" || (type[0] != '*' && members_of(type)[0].type.empty());
}

/// p4c escapes only quotation marks and backslashes in names and annotations.
inline std::string unescaped(std::string_view text) {
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text[i] == '\\' && i + 1 < text.size() &&
                           std::string_view("\\\"'").find(text[i + 1]) != std::string_view::npos;
    out += text[is_escape ? ++i : i];
  }
  return out;
}

class Encoder {
 public:
  explicit Encoder(bool is_json) : is_json_(is_json) {}

  std::string run(const Json& document) {
    add_fields(document, "P4Info");
    return out_.data();
  }

 private:
  void add_fields(const Json& message, std::string_view type) {
    for (const Member& field : members_of(type)) {
      for (const Json* value : all(message, field.name)) {
        if (field.type[0] == '*') {
          add_map(field, *value);
        } else if (is_scalar(field.type)) {
          add_scalar(field, *value);
        } else {
          out_.message(field.name, field.number, [&] { add_fields(*value, field.type); });
        }
      }
    }
  }

  /// JSON has one object for a map, and the text format a message for each pair.
  void add_map(const Member& field, const Json& value) {
    const auto add = [&](const std::string& key, const Json& own) {
      out_.message(field.name, field.number, [&] {
        out_.bytes("key", 1, key);
        out_.message("value", 2, [&] { add_fields(own, field.type.substr(1)); });
      });
    };
    if (!is_json_) return add(text(value, "key"), one(value, "value"));
    for (const auto& pair : value.items()) add(pair.key(), pair.value());
  }

  void add_scalar(const Member& field, const Json& value) {
    if (value.is_structured()) fail(field.name, " is a message, not a value");
    const auto given = value.is_string() ? value.get<std::string>() : value.dump();
    if (field.type == "text")
      return out_.bytes(field.name, field.number, is_json_ ? given : unescaped(given));
    auto number = parse_number<std::uint64_t>(given);
    for (const Member& word : members_of(field.type)) {
      if (word.name == given) number = word.number;
    }
    if (!number) fail(field.name, " cannot be ", quote(given));
    out_.number(field.name, field.number, number.value());
  }

  bool is_json_;
  p4runtime::WireMessage out_;
};

/// The tree that `parse` gives for the same P4Info, less its types and its packed lists.
inline Json decode(std::string_view bytes, std::string_view type = "P4Info") {
  auto message = Json::object();
  const p4runtime::Fields fields(bytes);
  for (const auto& given : fields.all()) {
    for (const Member& field : members_of(type)) {
      if (field.number != given.tag || field.type == "Types" || field.type == "Type") continue;
      Json value = concat(given.number);
      if (field.type == "text") {
        value = given.bytes;
      } else if (!is_scalar(field.type)) {
        value = decode(given.bytes, field.type);
      } else if (field.type != "number") {
        for (const Member& word : members_of(field.type)) {
          if (word.number == given.number) value = word.name;
        }
      }
      message[field.name].push_back(std::move(value));
    }
  }
  return message;
}

/// From any form that p4c writes.
inline std::string to_wire(const std::string& content) {
  const auto is_control = [](char c) { return static_cast<unsigned char>(c) < '\t'; };
  if (std::none_of(content.begin(), content.end(), is_control))
    return Encoder(trim(content).starts_with('{')).run(parse(content));
  decode(content);  // Refuses what is malformed.
  return content;
}

}  // namespace innet::detail::p4info
