#include "emu/decode/registers.h"

#include "emu/decode/sums.h"
#include "emu/ops/special.h"

enum { LINE = 64 };
#define NONE UINT32_MAX

uint32_t row_pool_take(struct row_pool *pool, enum row_kind kind)
{
    if (kind != ROW_PREDICATE) {
        pool->bytes += row_bytes(kind);
        return pool->bytes - row_bytes(kind) + pool->bank;
    }
    if (pool->next_predicate % LINE == 0) {
        pool->next_predicate = pool->bytes;
        pool->bytes += LINE;
    }
    pool->next_predicate += row_bytes(kind);
    return pool->next_predicate - row_bytes(kind) + pool->bank;
}

/* A register's part in one basic block. */
struct mention {
    struct mention *previous;
    uint32_t block;
    bool read_first; /* it comes in with a value that matters */
    bool written;
};

struct life {
    struct mention *mentions;
    uint32_t first, last; /* positions; `first` is 0 until it is named */
    uint32_t writers;     /* instructions that write it */
    uint32_t written_in;  /* the last stretch that wrote it in all its lanes */
    uint32_t next_to_start, next_to_end, next_free;
    bool outlasts_stretch, is_launch_constant;
    bool is_uniform; /* a launch constant that all lanes share */
};

/* Blocks and instructions are numbered from 1 in the order of the flow. A stretch is a run of instructions
 * within which a warp cannot be suspended: what lives and dies in one needs no row of the warp's own. */
struct planner {
    struct arena *arena;
    const struct routine *routine;
    const struct flow *flow;
    struct register_plan plan;
    struct life *lives;
    const struct ptx_instruction **sums;
    uint32_t *block_starts;
    uint32_t position, stretch, block;
    bool guarded, constant;
};

bool instruction_may_wait(const struct ptx_instruction *instruction)
{
    enum ptx_opcode opcode = instruction->opcode;
    return opcode == PTX_CALL || opcode == PTX_LDMATRIX || opcode == PTX_STMATRIX || opcode == PTX_WMMA ||
           ptx_opcodes[opcode].family == PTX_FAMILY_SYNC || ptx_opcodes[opcode].family == PTX_FAMILY_TENSOR;
}

/* Whether it does nothing but compute its result from its operands. */
static bool is_pure(const struct routine *routine, const struct ptx_instruction *instruction)
{
    switch (instruction->opcode) {
    case PTX_LD:
        return instruction->space == PTX_PARAM && routine->function->is_kernel &&
               instruction->operand_count == 2 && instruction->operands[1].kind == PTX_OPERAND_ADDRESS &&
               instruction->operands[1].items->kind == PTX_OPERAND_VARIABLE &&
               routine_has_parameter(routine, instruction->operands[1].items->variable);
    case PTX_ADDC:
    case PTX_SUBC:
    case PTX_MADC:
    case PTX_OPCODE_UNKNOWN:
        return false;
    default:
        return ptx_opcodes[instruction->opcode].family <= PTX_FAMILY_MOVE &&
               !ptx_has_modifier(instruction, "cc");
    }
}

static bool names_varying(const struct routine *routine, const struct ptx_operand *operands, uint32_t count)
{
    for (const struct ptx_operand *operand = operands; operand != operands + count; operand++) {
        if (operand->kind == PTX_OPERAND_SPECIAL && !special_is_launch_constant(operand->name))
            return true;
        if (operand->kind == PTX_OPERAND_VARIABLE && !routine->function->is_kernel &&
            (operand->variable->space == PTX_LOCAL || operand->variable->space == PTX_PARAM))
            return true;
        if (operand->kind == PTX_OPERAND_VECTOR &&
            names_varying(routine, operand->items, operand->item_count))
            return true;
    }
    return false;
}

static void count_use(void *context, uint32_t index, bool written)
{
    struct planner *planner = context;
    planner->lives[index].writers += written;
    planner->plan.is_read[index] |= !written;
}

static void check_constant(void *context, uint32_t index, bool written)
{
    struct planner *planner = context;
    const struct life *life = &planner->lives[index];
    planner->constant &= written ? life->writers == 1 : life->is_launch_constant;
}

static void note_use(void *context, uint32_t index, bool written)
{
    struct planner *planner = context;
    const struct fold *fold = &planner->plan.folds[index];
    struct life *life = &planner->lives[fold->is_folded ? fold->offsets : index];
    life->is_launch_constant |= planner->constant;
    life->first = life->first ? life->first : planner->position;
    life->last = planner->position;
    if (!life->mentions || life->mentions->block != planner->block) {
        struct mention *mention = ARENA_NEW(planner->arena, struct mention, 1);
        *mention = (struct mention){.previous = life->mentions, .block = planner->block};
        life->mentions = mention;
    }
    if (written && !planner->guarded) {
        life->mentions->written = true;
        life->written_in = planner->stretch;
    } else { /* a guarded write leaves the old value in some lanes, as if it had read it */
        life->mentions->read_first |= !life->mentions->written;
        life->outlasts_stretch |= life->written_in != planner->stretch;
    }
}

/* Of a launch constant: whether it is a parameter or a variable's address, however often copied. */
static bool is_uniform(const struct planner *planner, const struct ptx_instruction *instruction)
{
    const struct ptx_operand *source = &instruction->operands[1];
    return instruction->opcode == PTX_LD ||
           ((instruction->opcode == PTX_MOV || instruction->opcode == PTX_CVTA) &&
            instruction->operand_count == 2 &&
            (source->kind == PTX_OPERAND_VARIABLE ||
             (source->kind == PTX_OPERAND_REGISTER && planner->lives[source->index].is_uniform)));
}

/* Returns whether the instruction, whose result is a register, is folded into the accesses that use it. */
static bool note_result(struct planner *planner, const struct ptx_instruction *instruction)
{
    const struct ptx_operand *operands = instruction->operands;
    uint32_t result = operands->index;
    if (planner->constant) {
        planner->lives[result].is_uniform = is_uniform(planner, instruction);
        return false;
    }
    if (planner->sums[result] != instruction)
        return false;
    int pointer = planner->lives[operands[1].index].is_uniform ? 1 : 2;
    planner->plan.folds[result] = (struct fold){operands[pointer].index, operands[3 - pointer].index,
                                                planner->lives[operands[pointer].index].is_uniform};
    return planner->plan.folds[result].is_folded;
}

static void note_instruction(struct planner *planner, uint32_t index)
{
    const struct routine *routine = planner->routine;
    const struct ptx_instruction *instruction = &routine->body->instructions[index];
    planner->position++;
    planner->guarded = instruction->guard.kind != PTX_OPERAND_NONE;
    planner->constant = !planner->guarded && is_pure(routine, instruction) &&
                        !names_varying(routine, instruction->operands, instruction->operand_count);
    ptx_visit_registers(instruction, check_constant, planner);
    planner->plan.is_launch_constant[index] = planner->constant;
    if (instruction->operand_count && instruction->operands->kind == PTX_OPERAND_REGISTER &&
        note_result(planner, instruction))
        return;

    planner->stretch += instruction_may_wait(instruction);
    ptx_visit_registers(instruction, note_use, planner);
    planner->stretch += instruction_may_wait(instruction);
}

struct predecessors {
    uint32_t *blocks;
    uint32_t count;
};

static struct predecessors *find_predecessors(struct arena *arena, const struct flow *flow)
{
    struct predecessors *all = ARENA_NEW(arena, struct predecessors, flow->block_count);
    for (uint32_t from = 0; from < flow->block_count; from++) {
        const struct flow_block *block = &flow->blocks[from];
        for (uint32_t i = 0; i <= block->target_count; i++) {
            uint32_t to = i < block->target_count ? block->targets[i] : block->next;
            if (to != FLOW_NONE)
                ARENA_PUSH(arena, all[to].blocks, all[to].count) = from;
        }
    }
    return all;
}

static void cover(struct life *life, uint32_t position)
{
    life->first = position < life->first ? position : life->first;
    life->last = position > life->last ? position : life->last;
}

/* Widens each life to every block that it is alive in, walking back from its reads to its writes. */
static void extend_lives(struct planner *planner)
{
    uint32_t block_count = planner->flow->block_count;
    const struct predecessors *predecessors = find_predecessors(planner->arena, planner->flow);
    const struct life **closed_for = ARENA_NEW(planner->arena, const struct life *, block_count);
    uint32_t *pending = ARENA_NEW(planner->arena, uint32_t, block_count);
    for (struct life *life = planner->lives; life != planner->lives + planner->routine->body->register_count;
         life++) {
        if (!life->outlasts_stretch || life->is_launch_constant)
            continue;
        uint32_t count = 0;
        for (const struct mention *mention = life->mentions; mention; mention = mention->previous) {
            closed_for[mention->block] = life;
            if (mention->read_first)
                pending[count++] = mention->block;
        }
        while (count) {
            uint32_t block = pending[--count];
            cover(life, planner->block_starts[block]);
            for (uint32_t i = 0; i < predecessors[block].count; i++) {
                uint32_t before = predecessors[block].blocks[i];
                cover(life, planner->block_starts[before + 1] - 1);
                if (closed_for[before] != life)
                    pending[count++] = before;
                closed_for[before] = life;
            }
        }
    }
}

/* Linear scan. Two registers of one instruction never share a row, so a handler may write as it reads. */
static void assign_rows(struct planner *planner, struct row_pool *constants)
{
    const struct ptx_body *body = planner->routine->body;
    struct life *lives = planner->lives;
    uint32_t *operands = planner->plan.operands, positions = planner->position + 1;
    uint32_t *starting =
        memset(ARENA_NEW(planner->arena, uint32_t, positions), 0xff, positions * sizeof(uint32_t));
    uint32_t *ending = arena_clone(planner->arena, starting, positions, sizeof *starting);
    for (uint32_t r = 0; r < body->register_count; r++) {
        if (lives[r].is_launch_constant) {
            operands[r] = row_pool_take(constants, row_kind_of(body->registers[r]));
        } else if (lives[r].first) {
            lives[r].next_to_start = starting[lives[r].first];
            lives[r].next_to_end = ending[lives[r].last];
            starting[lives[r].first] = ending[lives[r].last] = r;
        }
    }

    uint32_t dead[2][ROW_KIND_COUNT] = {{NONE, NONE, NONE},
                                        {NONE, NONE, NONE}}; /* registers whose rows are free */
    for (uint32_t position = 1; position < positions; position++) {
        for (uint32_t r = starting[position]; r != NONE; r = lives[r].next_to_start) {
            enum row_kind kind = row_kind_of(body->registers[r]);
            uint32_t *donor = &dead[lives[r].outlasts_stretch][kind];
            if (*donor == NONE) {
                operands[r] = row_pool_take(
                    lives[r].outlasts_stretch ? &planner->plan.frame : &planner->plan.scratch, kind);
            } else {
                operands[r] = operands[*donor];
                *donor = lives[*donor].next_free;
            }
        }
        for (uint32_t r = ending[position]; r != NONE; r = lives[r].next_to_end) {
            uint32_t *donor = &dead[lives[r].outlasts_stretch][row_kind_of(body->registers[r])];
            lives[r].next_free = *donor;
            *donor = r;
        }
    }
}

struct register_plan registers_plan(struct arena *arena, const struct routine *routine,
                                    const struct flow *flow, struct row_pool *constants)
{
    const struct ptx_body *body = routine->body;
    struct planner planner = {
        .arena = arena,
        .routine = routine,
        .flow = flow,
        .plan = {.operands = ARENA_NEW(arena, uint32_t, body->register_count),
                 .folds = ARENA_NEW(arena, struct fold, body->register_count),
                 .is_read = ARENA_NEW(arena, bool, body->register_count),
                 .is_launch_constant = ARENA_NEW(arena, bool, body->instruction_count),
                 .frame = {.bank = BANK_FRAME},
                 .scratch = {.bank = BANK_SCRATCH}},
        .lives = ARENA_NEW(arena, struct life, body->register_count),
        .sums = sums_find(arena, body, flow),
        .block_starts = ARENA_NEW(arena, uint32_t, flow->block_count + 1),
    };
    for (uint32_t i = 0; i < body->instruction_count; i++)
        ptx_visit_registers(&body->instructions[i], count_use, &planner);
    for (; planner.block < flow->block_count; planner.block++) {
        const struct flow_block *block = &flow->blocks[planner.block];
        planner.block_starts[planner.block] = ++planner.position;
        planner.stretch++;
        for (uint32_t i = 0; i < block->count; i++)
            note_instruction(&planner, block->first + i);
    }
    planner.block_starts[flow->block_count] = planner.position + 1;
    extend_lives(&planner);
    assign_rows(&planner, constants);
    for (uint32_t r = 0; r < body->register_count; r++)
        if (planner.plan.folds[r].is_folded)
            planner.plan.operands[r] = planner.plan.operands[planner.plan.folds[r].offsets];
    return planner.plan;
}
