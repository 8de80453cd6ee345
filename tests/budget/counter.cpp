// An Oclgrind plugin that appends "kernel bytes loads operations" to $HUSH_BUDGET_LOG for each launch.
//
// Bytes: the size of each buffer or image that the launch reads, plus that of each one it writes.
// Loads: from images and from global or constant memory, one for each 16 bytes or part of them.
// Operations: one for each lane of arithmetic, comparison, selection, conversion and address calculation. A
// multiply-add is one; a division or a transcendental is four. Moves and branches are free.
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <oclgrind/Context.h>
#include <oclgrind/Kernel.h>
#include <oclgrind/KernelInvocation.h>
#include <oclgrind/Memory.h>
#include <oclgrind/Plugin.h>

#include <fstream>
#include <mutex>
#include <regex>

namespace
{

using llvm::Instruction;
using oclgrind::Memory;

struct Cost {
    uint64_t loads = 0, operations = 0;
};

struct Tally {
    Cost cost;
    std::map<size_t, size_t> read, written; // buffers and their sizes
};

unsigned lanes(const llvm::Type *type)
{
    auto *vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
    return vector ? vector->getNumElements() : 1;
}

uint64_t loadsOf(const llvm::Value *pointer, const llvm::Type *value)
{
    unsigned space = pointer->getType()->getPointerAddressSpace();
    bool outside = space == oclgrind::AddrSpaceGlobal || space == oclgrind::AddrSpaceConstant;
    return outside ? (oclgrind::getTypeSize(value) + 15) / 16 : 0;
}

// Operations for each lane, where that is not one.
unsigned builtinWeight(const std::string &name)
{
    static const std::pair<std::regex, unsigned> weights[] = {
        {std::regex("get_.*|barrier|.*mem_fence|shuffle2?|write_image.*|vstore.*|prefetch|__translate.*|"
                    "llvm\\.(lifetime|dbg|mem|assume|experimental).*"),
         0},
        {std::regex("clamp|mix|fract|round|sign|step|abs_diff|r?hadd|convert_.*_sat.*"), 2},
        {std::regex("(native_|half_)?(exp|exp2|exp10|log|log2|log10|sqrt|rsqrt|recip|divide|sin|cos|tan)|"
                    "a?(sin|cos|tan)h?|atan2|cbrt|erfc?|expm1|log1p|fmod|(sin|cos)pi|"
                    "llvm\\.(sqrt|exp|log|sin|cos).*"),
         4},
        {std::regex("hypot|smoothstep|(fast_)?(length|distance|normalize)"), 6},
        {std::regex("(native_|half_)?pow[rn]?|rootn|llvm\\.pow.*"), 9},
    };
    for (const auto &[pattern, weight] : weights)
        if (std::regex_match(name, pattern))
            return weight;
    return 1;
}

Cost callCost(const llvm::CallInst &call)
{
    const auto *callee = llvm::cast<llvm::Function>(call.getCalledOperand()->stripPointerCasts());
    if (!callee->isDeclaration())
        return {};
    std::string name = callee->getName().str();
    if (name.rfind("_Z", 0) == 0) {
        size_t digits = 0;
        size_t length = std::stoul(name.substr(2), &digits);
        name = name.substr(2 + digits, length);
    }
    if (name.rfind("read_image", 0) == 0)
        return {1, 0};
    if (name.rfind("vload", 0) == 0)
        return {loadsOf(call.getArgOperand(1), call.getType()), 1};
    if (name.rfind("atom", 0) == 0)
        return {loadsOf(call.getArgOperand(0), call.getType()), 1};
    unsigned width = lanes(call.getType());
    for (const auto &argument : call.args())
        width = std::max(width, lanes(argument->getType()));
    return {0, uint64_t{builtinWeight(name)} * width};
}

bool endsMultiplyAdd(const Instruction &sum)
{
    return std::any_of(sum.op_begin(), sum.op_end(), [&](const llvm::Use &operand) {
        auto *product = llvm::dyn_cast<Instruction>(operand.get());
        return product && product->hasOneUse() && product->getParent() == sum.getParent() &&
               (product->getOpcode() == Instruction::FMul || product->getOpcode() == Instruction::Mul);
    });
}

Cost costOf(const Instruction &instruction)
{
    uint64_t width = lanes(instruction.getType());
    switch (instruction.getOpcode()) {
    case Instruction::Call:
        return callCost(llvm::cast<llvm::CallInst>(instruction));
    case Instruction::Load:
        return {loadsOf(instruction.getOperand(0), instruction.getType()), 0};
    case Instruction::GetElementPtr:
        return {0, !llvm::cast<llvm::GetElementPtrInst>(instruction).hasAllConstantIndices()};
    case Instruction::ExtractElement:
    case Instruction::InsertElement:
        return {0, !llvm::isa<llvm::Constant>(instruction.getOperand(instruction.getNumOperands() - 1))};
    case Instruction::FDiv:
    case Instruction::FRem:
    case Instruction::SDiv:
    case Instruction::UDiv:
    case Instruction::SRem:
    case Instruction::URem:
        return {0, 4 * width};
    case Instruction::Add:
    case Instruction::FAdd:
    case Instruction::FSub:
        return {0, endsMultiplyAdd(instruction) ? 0 : width};
    case Instruction::BitCast:
    case Instruction::AddrSpaceCast:
        return {};
    default:
        bool computes = instruction.isBinaryOp() || instruction.isUnaryOp() || instruction.isCast() ||
                        llvm::isa<llvm::CmpInst>(instruction) || llvm::isa<llvm::SelectInst>(instruction);
        return {0, computes ? width : 0};
    }
}

// The check for uninitialised values crashes on a shuffle that leaves a lane undefined, so it gets lane 0.
void defineLanes(const Instruction &instruction)
{
    auto *shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(const_cast<Instruction *>(&instruction));
    if (!shuffle)
        return;
    std::vector<int> mask = shuffle->getShuffleMask().vec();
    for (int &lane : mask)
        lane = std::max(lane, 0);
    shuffle->setShuffleMask(mask);
}

thread_local Tally group;

class Counter : public oclgrind::Plugin
{
  public:
    using Plugin::Plugin;

    void kernelBegin(const oclgrind::KernelInvocation *invocation) override
    {
        launch = {};
        costs.clear();
        for (const auto &function : *invocation->getKernel()->getFunction()->getParent())
            for (const auto &block : function)
                for (const auto &instruction : block) {
                    costs[&instruction] = costOf(instruction);
                    if (checksValues)
                        defineLanes(instruction);
                }
    }

    void instructionExecuted(const oclgrind::WorkItem *, const Instruction *instruction,
                             const oclgrind::TypedValue &) override
    {
        // Oclgrind makes up instructions of its own for constant expressions.
        auto found = costs.find(instruction);
        if (found == costs.end())
            return;
        group.cost.loads += found->second.loads;
        group.cost.operations += found->second.operations;
    }

    void memoryLoad(const Memory *memory, const oclgrind::WorkItem *, size_t address, size_t) override
    {
        touch(group.read, memory, address);
    }

    void memoryStore(const Memory *memory, const oclgrind::WorkItem *, size_t address, size_t,
                     const uint8_t *) override
    {
        touch(group.written, memory, address);
    }

    void workGroupComplete(const oclgrind::WorkGroup *) override
    {
        std::lock_guard<std::mutex> hold(lock);
        launch.cost.loads += group.cost.loads;
        launch.cost.operations += group.cost.operations;
        launch.read.merge(group.read);
        launch.written.merge(group.written);
        group = {};
    }

    void kernelEnd(const oclgrind::KernelInvocation *invocation) override
    {
        uint64_t bytes = 0;
        for (const auto *buffers : {&launch.read, &launch.written})
            for (const auto &buffer : *buffers)
                bytes += buffer.second;
        const char *path = getenv("HUSH_BUDGET_LOG");
        std::ofstream log(path ? path : "/dev/stderr", std::ios::app);
        if (copied)
            log << "(copies) " << 2 * copied << ' ' << copied / 16 << " 0\n";
        log << invocation->getKernel()->getName() << ' ' << bytes << ' ' << launch.cost.loads << ' '
            << launch.cost.operations << '\n';
        copied = 0;
    }

    // A copy between planes shows as a store of the very bytes that were just loaded.
    void hostMemoryLoad(const Memory *memory, size_t address, size_t size) override
    {
        loaded = memory->isAddressValid(address, size) ? memory->getPointer(address) : nullptr;
    }

    void hostMemoryStore(const Memory *memory, size_t address, size_t size, const uint8_t *data) override
    {
        copied += data == loaded ? size : 0;
        loaded = nullptr;
        if (checksValues && memory->getAddressSpace() == oclgrind::AddrSpaceGlobal)
            storeWhole(memory, address, size);
    }

  private:
    // The check for uninitialised values takes each store from the host for the whole buffer, and so forgets
    // the rest after a fill or a copy by rows. It is told of the whole again, except in the middle of a fill.
    void storeWhole(const Memory *memory, size_t address, size_t size)
    {
        const Memory::Buffer *buffer = memory->getBuffer(address);
        size_t offset = memory->extractOffset(address);
        bool filling = size == 16 && address == storedUpTo && offset + size < buffer->size;
        storedUpTo = address + size;
        if (size < buffer->size && !filling) {
            m_context->notifyMemoryStore(memory, address - offset, buffer->size, buffer->data);
            storedUpTo = address + size;
        }
    }

    static void touch(std::map<size_t, size_t> &buffers, const Memory *memory, size_t address)
    {
        if (memory->getAddressSpace() == oclgrind::AddrSpaceGlobal && memory->isAddressValid(address))
            buffers[memory->extractBuffer(address)] = memory->getBuffer(address)->size;
    }

    std::unordered_map<const Instruction *, Cost> costs;
    std::mutex lock;
    Tally launch;
    const void *loaded = nullptr;
    uint64_t copied = 0;
    size_t storedUpTo = 0;
    const bool checksValues = oclgrind::checkEnv("OCLGRIND_UNINITIALIZED");
};

std::map<oclgrind::Context *, std::unique_ptr<Counter>> counters;

} // namespace

extern "C" bool initializePlugins(oclgrind::Context *context)
{
    counters[context] = std::make_unique<Counter>(context);
    context->registerPlugin(counters[context].get());
    return true;
}

extern "C" void releasePlugins(oclgrind::Context *context)
{
    context->unregisterPlugin(counters[context].get());
    counters.erase(context);
}
