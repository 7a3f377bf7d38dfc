"""The word lists of distill. Words are lower case; in Chinese a word is one character."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _openings(text: str) -> tuple[str, ...]:
    return tuple(text.split("|"))


NEGATION = _words(
    "no not never cannot without nor neither none nothing don't doesn't didn't isn't aren't wasn't weren't won't "
    "wouldn't can't couldn't shouldn't hasn't haven't hadn't 不 没 沒 无 無 未 非"
)
HEDGE = _words(
    "maybe perhaps might may could probably likely possibly seems seem appears apparently suggests suspect guess "
    "think presumably assume assuming 似 许 許 估 概"
)
CONDITION = _words("if unless when whenever once until whether assuming suppose provided 若")
SUPPOSITION = _words("if suppose assume assuming maybe perhaps 如 假 若")
# A header with one of these words changes what its items claim.
SCOPE = (
    HEDGE
    | CONDITION
    | _words(
        "would either option options alternative alternatives possible possibilities potential scenario hypothesis "
        "hypotheses expected before previously old original against cons rejected avoid wrong missing example "
        "wants want asked says said 能 如 假 前 案 或 虑 慮"
    )
)
CHECKS = _words("check verify test confirm ensure sure 查 验 驗 认 認")
# Commands under a header with none of these words are no plan: "Steps to reproduce:".
PLANNING = _words("fix plan approach solution next need needs should requirements changes todo do options")
# A header that ends on one of these is no sentence.
UNFINISHED = _words(
    "is are was were be been to that has have with by of for in like as because and or but not only just simply "
    "shows says includes contains means should will would need needs see possibly probably likely maybe perhaps "
    "partly mainly that's it's 是 为 為 于 於 了 括 含 有 下"
)
COMMANDS = _words(
    "add update remove delete create change fix use replace modify implement make write rewrite move rename keep "
    "call check run install import pass return handle store convert edit switch revert restore skip wrap extract "
    "try build generate apply include ensure verify"
)
VERBS = _words(
    "is are was were has have had does do did will would should can could must might may needs need uses returns "
    "calls fails works passes passed failed shows contains exists creates checks sets gets makes means requires "
    "expects raises throws only still already it's that's there's i'm i've we're they're don't doesn't didn't "
    "isn't aren't wasn't won't can't shouldn't"
)
SUBJECTS = _words("the i we there my our all")
PRONOUNS = _words("this that these those it they it's that's they're its their both neither such 这 這 它 那 该 該 其")
IMPERSONAL = _words(
    "seems looks appears turns possible better best clear likely safe safer reasonable worth easier important sense"
)

GUESS = HEDGE | _words("? ？ thought hypothesis theory hunch suspected suspicion wonder wondering whether 疑 猜")
BLAME = _words("cause causes caused culprit problem issue reason blame fault 原 因 问 問 题 題")
FAILURE = _words(
    "error errors exception traceback panic panics panicked fails failed failing failure crash crashes crashed "
    "raises raised throws thrown segfault segfaults assertion undefined 错 錯 异 異 崩 败 敗"
)
WRONG = _words("nope nah unlikely wrong incorrect false mistaken mistake impossible nonsense herring dead ruled 错 錯")
# With these, a negation still names nothing: "That is not the cause either".
DENIED = _words(
    "case cause culprit reason true correct quite really either after out hold holds up add fit work possible guess "
    "idea theory hypothesis alarm turns though red end track way one 可 应 應 并 並 也 样 樣 原 因 问 問 题 題 "
    "像 其 实 實 這 個 對 该 該"
)
# Every retraction holds one of these words, and every prohibition or list of constraints one of the next.
RETRACTING = (
    NEGATION
    | WRONG
    | _words(
        "disprove disproves contradict contradicts refute refutes fails scratch strike forget ignore disregard "
        "nevermind second back misread misunderstood miscounted misspoke "
        "corrected correction bad rule rules ruling too after 算 收 更 排"
    )
)
BINDING = NEGATION | _words(
    "must mustn't forbidden forbids forbade prohibited prohibits banned disallowed off-limits limits stay remain avoid "
    "refrain hands leave constraint constraints restriction restrictions requirements rules invariants conditions mind "
    "禁 避 勿 别 別 束 限 求 规 規 须 須 注"
)

# How a clause opens when it leans on the one before.
DEPENDENT = _openings(
    "which|because|since|meaning|then|and then|so that|to |causing|ensuring|indicating|suggesting|making|leading"
    "|allowing|such as|including|especially|not |or |some |none |others "
    "|因为|因為|并|並|而|且|从|從|以|然后|然後|导致|導致"
    "|说明|說明|则|則|就|才|也|还|還|同时|同時|包|用|花|把|将|將|使|是|不|或|否则|否則|特别|特別|即|比如|例如"
    "|避免|确保|確保|既|又|增|减|降|提|支|获|为|為|说|說|实际|實際|可能|都|只|会|會|已|配合|采用|採用|兼"
)
# ... when the one before is untrue without it.
OBJECTION = _openings(
    "but |not |or |except|though|although|however|但|不过|不過|可是|然而|不是|而不是|而是|而非|除非|或|只是|前提"
)
# ... when it waits for the next.
PREMISE = _openings(
    "if |when |unless |although |since |because |once |while |如果|若|假如|假设|假設|虽然|雖然|尽管|儘管|因为|因為"
    "|由于|由於|只有|只要|除非|即使|为了|為了|对于|對於|考虑到|考慮到|根据|根據|通过|通過|在|从|從|一旦|不是"
)
# How a sentence opens when it goes on from the one before, or draws on it.
CONTINUATION = _openings(
    "or |otherwise|in that case|in which case|if so|if not|if it |if they |if that|which |because |否则|否則|或者"
)
CONSEQUENCE = _openings("so |then |therefore|thus|hence|this means|that means|所以|因此|那么|那麼")

# Words that tell no clause from another.
COMMON = _words(
    "the a an of to in on at for with by from and or is are was were be been it this that these those i we me my our "
    "let so as but if then there they its it's i'll will would should can need have has had do does also now just "
    "which what how ` : ( ) - \" ' = ! ? 的 了 是 我 在 这 一 个 ： （ ） ！ ？"
)
# A clause of nothing else is worth nothing.
FILLER = COMMON | _words(
    "ok okay alright good great perfect excellent interesting hmm hmmm wait well oh ah aha yes right done see think "
    "understand found issue problem clear clearly picture full better again more carefully about actually go "
    "realize finally enough info information context understanding exactly happening going here that's what's sense "
    "makes try got first next know all complete deeper further closely through step "
    "好 很 太 完 美 嗯 哦 等 想 看 现 現 非 常 对 對 吧 啊 那 还 還 能 什 么 麼 呢 该 該 怎"
)
# Words of one kind share a weight, so a word that the corpus lacks counts like its fellows.
KINDS = {
    "negation": NEGATION,
    "hedge": HEDGE,
    "condition": CONDITION,
    "verb": VERBS,
    "contrast": _words("instead rather but however although though yet unlike whereas 但 却 卻 而"),
    "stress": _words(
        "only already still always never even just too exactly actually really indeed anymore 只 已 仍 确 確 实 實"
    ),
    "cause": _words(
        "because since causes causing caused cause due means meaning therefore thus hence leads prevents explains why "
        "reason 因 导 導 致 由"
    ),
    "fault": _words(
        "wrong incorrect invalid missing broken fails fail failed failing bug conflict conflicts mismatch stale empty "
        "crash crashes unrelated irrelevant unnecessary redundant overkill complex risky unsafe impossible unavailable "
        "unsupported deprecated denied blocked ignored skipped lost lacks slow fragile hacky mistake mistaken outdated "
        "insufficient useless unable hard tricky 错 錯 误 誤 失 败 敗 缺"
    ),
    "issue": _words("issue problem root culprit insight key real 问 問"),
    "choice": _words(
        "fix solution approach best simplest cleanest safest better simpler cleaner right easiest plan strategy decide "
        "decided choose go stick prefer 方 案 决 決 选 選"
    ),
    "edit": _words(
        "add update remove delete change use replace modify switch revert restore skip wrap keep leave rename move set "
        "pass drop avoid rewrite convert edit catch disable enable using adding removing changing replacing "
        "改 添 删 刪 换 換 采 使"
    ),
    "look": _words(
        "check look read see examine search explore verify understand think analyze review start proceed find inspect "
        "investigate continue summarize re-read confirm consider trace recall view list 看 查 析 想 总 總 理 读 讀"
    ),
    "request": _words(
        "user user's wants asked asking asks says said mentioned mentions task request description requirements they "
        "户 戶"
    ),
    "success": _words(
        "works working passes pass passed passing correct correctly successfully fine complete completed done fixed "
        "confirmed succeeded 成 完 功"
    ),
    "answer": _words("answer final total result conclusion 答"),
    "duty": _words("should must need needs 需 应 應 须 須"),
    "being": _words("is are was were it's that's there's"),
    "self": _words("i me my i'm i've 我"),
    "us": _words("we our we're"),
    "question": _words("what how where whether"),
    "report": _words("added updated removed created changed implemented made wrote"),
    "example": _words("example e.g etc like such"),
}
# A step of a plan opens with one of these, after any of the next.
ACTIONS = (
    COMMANDS
    | KINDS["edit"] - _words("using adding removing changing replacing")
    | KINDS["look"]
    | _words(
        "test rerun commit push merge deploy release publish bump tag open close document refactor migrate restart "
        "rebuild regenerate clean copy save send tell ask notify get put define register configure upgrade pin split "
        "reproduce locate identify compute calculate parse load fetch download upload stop backfill rotate "
        "修 加 写 寫 补 補 更 运 運 跑 检 檢 测 測 验 驗 确 確 创 創 提 部 恢 重 把 给 給 执 執 实 實 清 备 備 发 發 通"
    )
)
COUNTING = _words(
    "first second third fourth fifth sixth firstly secondly thirdly then next finally lastly last after that and step "
    "phase one two three four five a b c d 第 一 二 三 四 五 步 骤 驟 首 先 其 次 然 后 後 最 再 接 着 著 是 要"
)
