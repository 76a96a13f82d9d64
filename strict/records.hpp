// What the ranks tell the harness, as JSON Lines. harness/pgasbench/races/records.py lists the records.
// Launchers drop the output that they have not forwarded when a job ends, so a line goes to the file
// `records` if the harness has made one, and is printed only otherwise.
//
// All of it is inline, since a lesson's timed build writes records and has no layer.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace strict {

// Both look at the folder in which the ranks start, before a program can leave it.
inline const int records_file = open("records", O_WRONLY | O_APPEND | O_CLOEXEC);
inline const bool records_events = ::access("events", F_OK) == 0;

inline std::string json_string(const std::string& text) {
  std::string json = "\"";
  for (const char character : text) {
    if (character == '"' || character == '\\') json += '\\';
    json += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
  }
  return json + '"';
}

inline std::string json_array(const std::vector<std::string>& items) {
  std::string json;
  for (const std::string& item : items) json += (json.empty() ? "" : ",") + item;
  return "[" + json + "]";
}

class JsonObject {
 public:
  JsonObject& text(const char* key, const std::string& value) { return raw(key, json_string(value)); }
  JsonObject& number(const char* key, int64_t value) { return raw(key, std::to_string(value)); }
  JsonObject& flag(const char* key, bool value) { return raw(key, value ? "true" : "false"); }
  JsonObject& raw(const char* key, const std::string& json) {
    members_ += (members_.empty() ? "\"" : ",\"") + std::string(key) + "\":" + json;
    return *this;
  }
  std::string json() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

// The sentences of a finding. Its ranks and calls stay values, so that the harness need not search the text.
class Message {
 public:
  Message() = default;
  Message(const std::string& text) : parts_(text.empty() ? "" : "," + json_string(text)) {}
  Message(const char* text) : Message(std::string(text)) {}
  explicit Message(const JsonObject& value) : parts_("," + value.json()) {}

  // To pass it to another rank.
  const std::string& bytes() const { return parts_; }
  static Message from_bytes(std::string bytes) {
    Message message;
    message.parts_ = std::move(bytes);
    return message;
  }

  bool empty() const { return parts_.empty(); }
  std::string json() const { return "[" + parts_.substr(empty() ? 0 : 1) + "]"; }

  Message& operator+=(const Message& more) {
    parts_ += more.parts_;
    return *this;
  }
  friend Message operator+(Message first, const Message& second) { return first += second; }

 private:
  std::string parts_;  // JSON values, each after a comma
};

inline Message rank_number(int rank) { return Message(JsonObject().number("rank", rank)); }
inline Message name_rank(int rank) { return "rank " + rank_number(rank); }
// For the start of a sentence.
inline Message capital_rank(int rank) { return "Rank " + rank_number(rank); }

inline JsonObject record(const char* type) { return JsonObject().text("record", type); }

inline JsonObject finding_record(const std::string& kind, const Message& message) {
  return record("finding").text("kind", kind).raw("message", message.json());
}

// For a finding that the program's own check made: `label` marks the moment in the rank's timeline.
inline JsonObject noticed_by(int rank, const std::string& label, JsonObject finding) {
  return finding.raw("noticed", JsonObject().number("rank", rank).text("label", label).json());
}

inline void write_record(const JsonObject& record) {
  const std::string line = record.json() + "\n";
  [[maybe_unused]] const ssize_t written =
      ::write(records_file >= 0 ? records_file : STDOUT_FILENO, line.data(), line.size());
}

}  // namespace strict
