// stuntrig-processes: becomes pid 1 of a sandbox, and serves the requests of protocol.h there.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <csignal>

#include "processes/pidfd.h"
#include "processes/protocol.h"
#include "processes/table.h"

namespace stuntrig::processes {
namespace {

struct Reply {
  Reply(int64_t number = 0, std::string words = "") : result(number), text(std::move(words)) {}

  int64_t result;
  std::string text;
};

Reply listOf(const std::vector<int>& numbers) {
  std::string text;
  for (const int number : numbers) text += std::to_string(number) + " ";
  return {0, text};
}

Reply readFromStart(int file) {
  std::string text;
  char buffer[16384];
  for (;;) {
    const ssize_t size = pread(file, buffer, sizeof buffer, static_cast<off_t>(text.size()));
    if (size <= 0) return {resultOf(size), text};
    text.append(buffer, static_cast<size_t>(size));
  }
}

Reply readPath(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? readFromStart(file.get()) : Reply(-errno);
}

Reply numbersIn(const std::string& folder) {
  if (access(folder.c_str(), F_OK) < 0) return -errno;
  std::vector<int> numbers;
  for (const std::string& name : sandbox::listFolder(folder)) {
    if (const auto pid = sandbox::parsePid(name)) numbers.push_back(*pid);
  }
  return listOf(numbers);
}

Reply serve(Table& table, const std::vector<std::string>& request) {
  const std::string& verb = request.at(0);
  const auto number = [&](size_t index) { return std::stoi(request.at(index)); };
  const auto from = [&](long index) {
    return std::vector<std::string>(request.begin() + index, request.end());
  };

  if (verb == "read") return readPath(request.at(1));
  if (verb == "numbers") return numbersIn(request.at(1));
  if (verb == "link") return sandbox::readLink(request.at(1)).empty() ? -ENOENT : 0;
  if (verb == "openFile") return table.openFile(request.at(1));
  if (verb == "readFile") return readFromStart(table.descriptorOf(number(1)));
  if (verb == "close") return table.close(number(1));
  if (verb == "kill") return table.kill(number(1), number(2));
  if (verb == "openPidfd") return table.openPidfd(number(1));
  if (verb == "signalPidfd") return table.signalPidfd(number(1), number(2));
  if (verb == "pollPidfd") return pollPidfd(table.descriptorOf(number(1)));
  if (verb == "wait") return table.wait(number(1), number(2) != 0);
  if (verb == "reap") return table.reap(number(1));
  if (verb == "describe") return listOf(table.describe(number(1)));
  if (verb == "receipts") return listOf(table.takeReceipts());
  if (verb == "start") {
    const Id former = number(3);
    return table.start(number(1), number(2), former, from(4));
  }

  if (verb == "exec") {
    const Id id = number(1);
    table.exec(id, from(2));
  } else if (verb == "surviveTerm") {
    table.surviveTerm(number(1));
  } else if (verb == "stop") {
    table.stop(number(1));
  } else if (verb == "exit") {
    table.exit(number(1), number(2));
  } else if (verb == "wrapPids") {
    table.wrapPids();
  } else {
    throw std::invalid_argument("there is no request " + verb);
  }
  return 0;
}

void send(const Reply& reply) {
  const std::string message = std::to_string(reply.result) + "\n" + reply.text;
  if (message.size() > kMessageLimitBytes) throw std::length_error("the reply is too long");
  TEMP_FAILURE_RETRY(::send(kChannel, message.data(), message.size(), MSG_NOSIGNAL));
}

void run() {
  // An inherited SIG_IGN would reap every child at once.
  std::signal(SIGCHLD, SIG_DFL);
  sandbox::closeFrom(kChannel + 1);
  prctl(PR_SET_NAME, "init");
  const sandbox::Containment containment;
  Table table(containment);
  std::string buffer(kMessageLimitBytes, '\0');
  for (ssize_t size;
       (size = TEMP_FAILURE_RETRY(recv(kChannel, buffer.data(), buffer.size(), 0))) > 0;) {
    try {
      send(serve(table, sandbox::split({buffer.data(), static_cast<size_t>(size)}, '\0')));
    } catch (const std::exception& error) {
      send({kFailed, error.what()});
    }
  }
}

}  // namespace
}  // namespace stuntrig::processes

int main() {
  using namespace stuntrig::processes;
  try {
    run();
    return 0;
  } catch (const std::exception& error) {
    send({kFailed, error.what()});
    return 1;
  }
}
