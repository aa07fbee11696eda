#include <iconv.h>

#include <credence/io/detail/encoding.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <cstdint>
#include <optional>

namespace credence::detail {
namespace {

std::optional<std::string> decode(std::string& bytes, const char* encoding) {
  std::string text(3 * bytes.size(), '\0');  // no byte of these encodings becomes more than three
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

// Without a mark, UTF-16 shows by the zero byte in its first character, which is ASCII.
const char* wide_encoding(const std::string& bytes) {
  if (bytes.size() < 2) return nullptr;
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return "UTF-16LE";
  return bytes.starts_with("\xFE\xFF") || bytes[0] == '\0' ? "UTF-16BE" : nullptr;
}

}  // namespace

std::string to_utf8(std::string bytes, const std::string& source) {
  const char* wide = wide_encoding(bytes);
  std::optional<std::string> text = decode(bytes, wide != nullptr ? wide : "UTF-8");
  if (!text && wide == nullptr) text = decode(bytes, "WINDOWS-1252");
  if (!text) fail<IoError>("{} is not text in UTF-8, UTF-16 or Windows-1252.", source);
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  if (text->starts_with(mark)) text->erase(0, mark.size());
  return *std::move(text);
}

}  // namespace credence::detail
