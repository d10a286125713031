#include "sandbox/system.h"

#include <dirent.h>
#include <fcntl.h>

#include <charconv>
#include <climits>
#include <memory>

namespace stuntrig::sandbox {

Pipe::Pipe() {
  int ends[2];
  check(pipe2(ends, O_CLOEXEC), "pipe");
  read = Fd(ends[0]);
  write = Fd(ends[1]);
}

std::string readAll(int fd) {
  std::string bytes;
  char buffer[16384];
  for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer))) > 0;) {
    bytes.append(buffer, static_cast<size_t>(size));
  }
  return bytes;
}

void writeAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = check(TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size())), "write");
    bytes.remove_prefix(static_cast<size_t>(size));
  }
}

void writeSetting(const std::string& path, std::string_view value) {
  const Fd file(check(open(path.c_str(), O_WRONLY | O_CLOEXEC), "open " + path));
  check(write(file.get(), value.data(), value.size()), "write " + path);
}

std::string readFile(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? readAll(file.get()) : "";
}

std::string readLink(const std::string& path) {
  char target[PATH_MAX];
  const ssize_t size = readlink(path.c_str(), target, sizeof target);
  return size < 0 ? "" : std::string(target, static_cast<size_t>(size));
}

std::vector<std::string> listFolder(const std::string& path) {
  struct Close {
    void operator()(DIR* folder) const { closedir(folder); }
  };
  const std::unique_ptr<DIR, Close> folder(opendir(path.c_str()));
  std::vector<std::string> names;
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    const std::string name = entry->d_name;
    if (name != "." && name != "..") names.push_back(name);
  }
  return names;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const size_t end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end == text.npos ? text.size() : end + 1);
  }
  return parts;
}

bool isWithin(std::string_view path, std::string_view folder) {
  return path.substr(0, folder.size()) == folder &&
         (path.size() == folder.size() || path[folder.size()] == '/');
}

std::string ownFolder() {
  const std::string path = readLink("/proc/self/exe");
  return path.substr(0, path.rfind('/'));
}

std::string procPath(pid_t pid, std::string_view entry) {
  return ("/proc/" + std::to_string(pid) + "/").append(entry);
}

std::string procField(const std::string& text, std::string_view name) {
  const std::string key = std::string("\n").append(name).append(":\t");
  const size_t found = text.find(key);
  if (found == text.npos) return "";
  const size_t start = found + key.size();
  return text.substr(start, text.find('\n', start) - start);
}

std::vector<std::string> statFields(pid_t pid) {
  const std::string stat = readFile(procPath(pid, "stat"));
  // The name is raw, and may itself hold spaces and parentheses.
  const size_t nameStart = stat.find('(');
  const size_t nameEnd = stat.rfind(')');
  if (nameEnd == stat.npos) return {};
  std::vector<std::string> fields = split(stat.substr(nameEnd + 2, stat.size() - nameEnd - 3), ' ');
  fields.insert(fields.begin(),
                {"", std::to_string(pid), stat.substr(nameStart, nameEnd - nameStart + 1)});
  return fields;
}

std::optional<pid_t> parsePid(std::string_view text) {
  pid_t pid = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, pid).ptr != end || pid <= 0) return std::nullopt;
  return pid;
}

std::vector<char*> execArray(const std::vector<std::string>& strings) {
  std::vector<char*> array;
  for (const std::string& each : strings) array.push_back(const_cast<char*>(each.c_str()));
  array.push_back(nullptr);
  return array;
}

}  // namespace stuntrig::sandbox
