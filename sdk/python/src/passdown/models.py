"""What Passdown sends, as pydantic models, and what it takes, as typed dictionaries.

`npm run schemas` writes this file from schemas/. Do not edit it.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Final, Literal, NotRequired, TypedDict

from pydantic import BaseModel, ConfigDict, Field

HandoffReason = Literal["confidence_threshold", "competence_boundary", "policy_requires_human", "tool_failure", "irreversible_action", "cost_spike", "instruction_conflict", "missing_context"]
TERMINAL_STATUSES: Final = ("completed", "declined", "unanswered", "expired", "cancelled", "failed")
LARGE_BODY_BYTES: Final = 65536
MAX_ATTACHMENT_BYTES: Final = 26214400
MAX_MESSAGES_PER_SIDE: Final = 50
ERROR_STATUS: Final[Mapping[str, int]] = {
    "invalid_json": 400,
    "invalid_request": 400,
    "invalid_policy": 400,
    "invalid_answer": 400,
    "invalid_setting": 400,
    "personal_data": 400,
    "secret_found": 400,
    "too_deep": 400,
    "unknown_schema": 400,
    "preview_required": 400,
    "wrong_code": 400,
    "unauthenticated": 401,
    "forbidden": 403,
    "unknown_agent": 403,
    "signin_required": 403,
    "denied": 403,
    "suspended": 403,
    "not_found": 404,
    "idempotency_conflict": 409,
    "already_settled": 409,
    "already_signed": 409,
    "already_redeemed": 409,
    "stale_lease": 409,
    "stale_action": 409,
    "lease_held": 409,
    "not_approved": 409,
    "action_mismatch": 409,
    "approval_lapsed": 409,
    "attempt_taken": 409,
    "contact_not_ready": 409,
    "upgrade_required": 409,
    "upgrade_blocked": 409,
    "handoff_open": 409,
    "on_hold": 409,
    "no_vault": 409,
    "erased": 410,
    "too_large": 413,
    "unsupported_media_type": 415,
    "rate_limited": 429,
    "too_many_open": 429,
    "too_many_messages": 429,
    "internal_error": 500,
    "content_damaged": 500,
    "unexpected_result": 502,
    "unavailable": 503,
    "timeout": 503
}


class Model(BaseModel):
    """Keeps the fields that it does not know, which a later server may add."""

    model_config = ConfigDict(extra="allow", protected_namespaces=())


class Attachment(Model):
    attachment_id: str
    name: str
    type: str
    """The media type that the uploader declared"""
    size: int
    """In bytes"""
    sha256: str
    """Of the bytes, in hex"""


class Choice(Model):
    id: str
    label: str
    effect: str | None = None


class Question(Model):
    text: str
    choices: list[Choice]


class Action(Model):
    name: str
    category: str
    args: dict[str, Any]
    editable: list[str] | None = None
    undo_seconds: float | None = None


class Contribution(Model):
    value: float
    weight: float
    contribution: float


class ConfidenceBreakdown(Model):
    rule_engine: Contribution
    model_judgment: Contribution
    data_completeness: Contribution


class Confidence(Model):
    score: float
    threshold: float
    calibrated: bool
    breakdown: ConfidenceBreakdown


class TraceStep(Model):
    kind: str
    """Such as tool_call, observation, thought or message"""
    name: str | None = None
    input: Any = None
    output: Any = None
    error: str | None = None
    at: str | None = None
    duration_ms: float | None = None


class Attempt(Model):
    approach: str
    outcome: str


class HopContext(Model):
    summary: str | None = None
    facts: dict[str, Any] | None = None
    pointers: list[str] | None = None
    trace: list[TraceStep] | None = None
    attempts: list[Attempt] | None = None
    attachments: list[str] | None = None
    """Files that were uploaded for this task"""
    salt: str | None = None


class Hop(Model):
    request_id: str
    at: str
    source_agent: str
    handoff_reason: str
    target_type: str
    target: str
    """An agent, a person or a role"""
    transfer_mode: str
    routed_by: str
    """Why this target and this mode"""
    confidence: Confidence | None
    context: HopContext | None = None
    context_hash: str
    prev_hash: str | None
    hash: str


class Proposal(Model):
    choice: str | None = None
    output: Any = None
    rationale: str | None = None
    constraints: list[str] | None = None
    agent: str


class HandoffRequiredRole(Model):
    role: str
    signed_by: str | None = None


class ToolVerdict(Model):
    verdict: str
    """none: no rule holds, and the category decides"""
    tool: str | None = None
    """The entry under tools that the action’s name matched"""
    rule: int | None = None
    """The rule that held, counted from 1"""
    category: str
    """The operator’s, or else the agent’s"""
    editable: list[str] | None = None
    """Set where the operator says which arguments a person may edit"""


class Signoff(Model):
    human: str
    choice: str | None = None
    output: Any = None
    action_hash: str | None = None
    at: str
    channel: str
    rationale: str | None = None
    constraints: list[str] | None = None
    void: bool | None = None
    """It counts no more: the person lost the role, left or was suspended"""


class Message(Model):
    from_: str = Field(alias="from")
    """The name of the person, or of the agent that asked"""
    from_kind: str
    text: str
    at: str
    reply_to: int | None = None
    """The index in `messages` of the one that this answers"""


class ContactProgress(Model):
    human: str
    channel: str
    status: str
    detail: str | None = None
    reminder: int | None = None
    """Which of its step’s reminders it is, from 1"""


class Party(Model):
    kind: str
    id: str


class Failure(Model):
    code: str
    message: str
    retryable: bool
    retry_after_seconds: float | None
    may_have_contacted: bool


class Handoff(Model):
    request_id: str
    task_id: str
    source_agent: str
    idempotency_key: str | None = None
    status: str
    """Terminal: completed, declined, unanswered, expired, cancelled, failed. Any other is open"""
    terminal: bool
    title: str
    question: Question | None = None
    answer_schema: dict[str, Any] | None = None
    action: Action | None = None
    action_hash: str | None = None
    requested_action: Action | None = None
    """What the agent asked for, where a person has since edited `action`"""
    pointers: list[str] | None = None
    hops: list[Hop]
    created_at: str
    last_updated_at: str
    expires_at: str
    step_deadline: str | None = None
    held_by: str | None = None
    """The one person who has a role’s step"""
    poll_after_seconds: float | None = None
    proposal: Proposal | None = None
    approvals_required: int | None = None
    required_roles: list[HandoffRequiredRole] | None = None
    """For a step with all_of: each role, and who has signed for it"""
    on_behalf_of: str | None = None
    tool: ToolVerdict | None = None
    """What the policy said about the action"""
    signoffs: list[Signoff] | None = None
    accepts_messages: bool | None = None
    messages: list[Message] | None = None
    contacts: list[ContactProgress] | None = None
    choice: str | None = None
    output: Any = None
    rationale: str | None = None
    constraints: list[str] | None = None
    answered_by: Party | None = None
    answer_confidence: Confidence | None = None
    approved_action: Action | None = None
    approval_expires_at: str | None = None
    default_choice: str | None = None
    error: Failure | None = None
    answer_context: HopContext | None = None
    redeemed_at: str | None = None
    erased: bool | None = None
    """Its words are gone: each text reads [erased]"""
    subjects: list[str] | None = None
    """Whom the request said that it is about"""
    metadata: dict[str, Any] | None = None
    resume_state: Any = None
    traceparent: str | None = None
    """W3C Trace Context: the span that last added to this handoff"""


class Grant(Model):
    lease: str
    lease_expires_at: str
    handoff: Handoff


class HandoffPage(Model):
    handoffs: list[Handoff]
    next: str | None


class CheckReason(Model):
    handoff_reason: str
    detail: str
    question: Question | None = None
    """Ready to be sent in the handoff"""
    subject: str | None = None
    """What the conflicting instructions are about"""


class CheckResult(Model):
    check_id: str
    proceed: bool
    reasons: list[CheckReason]
    confidence: Confidence | None
    tool: ToolVerdict | None = None
    """Set where the policy has tools and the check has an action"""
    accepts_personal_data: bool | None = None
    """True where a context goes to the vault, so that only its secrets need masking"""


class Preview(Model):
    preview_id: str
    recipient_label: str
    places_call: bool
    spoken_text: str
    """What a call says, up to the choice. Without a call: what a call would say"""
    question: Question | None
    expires_at: str
    """When the handoff would expire if it were sent now"""
    notice: str


class TraceStepDict(TypedDict):
    kind: str
    """Such as tool_call, observation, thought or message"""
    name: NotRequired[str]
    input: NotRequired[Any]
    output: NotRequired[Any]
    error: NotRequired[str]
    at: NotRequired[str]
    duration_ms: NotRequired[float]


class AttemptDict(TypedDict):
    approach: str
    outcome: str


class ContextDict(TypedDict):
    summary: str
    facts: NotRequired[Mapping[str, Any]]
    pointers: NotRequired[Sequence[str]]
    trace: NotRequired[Sequence[TraceStepDict | TraceStep]]
    attempts: NotRequired[Sequence[AttemptDict | Attempt]]
    attachments: NotRequired[Sequence[str]]
    """Files that were uploaded for this task"""


class SignalsDict(TypedDict):
    rule_engine: NotRequired[float]
    model_judgment: NotRequired[float]
    data_completeness: NotRequired[float]


class ChoiceDict(TypedDict):
    id: str
    label: str
    effect: NotRequired[str]


class QuestionDict(TypedDict):
    text: str
    choices: Sequence[ChoiceDict | Choice]


class ActionDict(TypedDict):
    name: str
    category: str
    args: Mapping[str, Any]
    editable: NotRequired[Sequence[str]]
    undo_seconds: NotRequired[float]


class HandoffRequestDict(TypedDict):
    task_id: str
    idempotency_key: str
    handoff_reason: HandoffReason
    title: str
    capability: NotRequired[str]
    context: ContextDict
    signals: NotRequired[SignalsDict]
    question: NotRequired[QuestionDict | Question]
    action: NotRequired[ActionDict | Action]
    recipient: NotRequired[str]
    expires_in_seconds: NotRequired[float]
    safe_default: NotRequired[str]
    resume_state: NotRequired[Any]
    metadata: NotRequired[Mapping[str, Any]]
    check_id: NotRequired[str]
    preview_id: NotRequired[str]
    on_behalf_of: NotRequired[str]
    """The person for whom the agent works"""
    accepts_messages: NotRequired[bool]
    """The agent will reply to people’s messages while it waits"""
    answer_schema: NotRequired[Mapping[str, Any]]
    """JSON Schema for a free output. The inbox draws a form"""
    subjects: NotRequired[Sequence[str]]
    """Whom it is about, such as customer://77"""


class UsageDict(TypedDict):
    tokens: NotRequired[float]
    expected_tokens: NotRequired[float]
    calls: NotRequired[float]
    expected_calls: NotRequired[float]


class InstructionDict(TypedDict):
    source: str
    """Who gave it, such as system_prompt or customer"""
    text: str
    subject: str
    """What it is about, such as refund"""
    stance: str
    """What it says to do about the subject, such as allow or forbid"""


class PartialContextDict(TypedDict):
    summary: NotRequired[str]
    facts: NotRequired[Mapping[str, Any]]
    pointers: NotRequired[Sequence[str]]
    trace: NotRequired[Sequence[TraceStepDict | TraceStep]]
    attempts: NotRequired[Sequence[AttemptDict | Attempt]]
    attachments: NotRequired[Sequence[str]]
    """Files that were uploaded for this task"""


class CheckRequestDict(TypedDict):
    task_id: str
    signals: NotRequired[SignalsDict]
    action: NotRequired[ActionDict | Action]
    usage: NotRequired[UsageDict]
    instructions: NotRequired[Sequence[InstructionDict]]
    context: NotRequired[PartialContextDict]
    """What a person needs to judge it by, if it is drawn as a spot check"""
    on_behalf_of: NotRequired[str]
    """The person for whom the agent works"""
    subjects: NotRequired[Sequence[str]]
    """Whom it is about, such as customer://77"""


class OutcomeReportDict(TypedDict):
    check_id: NotRequired[str]
    request_id: NotRequired[str]
    correct: bool
    """Whether the agent’s own judgment was right, escalated or not"""


class UsedDict(TypedDict):
    tokens: NotRequired[float]
    calls: NotRequired[float]


class AnswerDict(TypedDict):
    choice: NotRequired[str]
    output: NotRequired[Any]
    rationale: NotRequired[str]
    constraints: NotRequired[Sequence[str]]
    context: NotRequired[PartialContextDict]
    signals: NotRequired[SignalsDict]


class VerdictDict(TypedDict):
    choice: NotRequired[str]
    output: NotRequired[Any]
    rationale: NotRequired[str]
    constraints: NotRequired[Sequence[str]]


class PassDict(TypedDict):
    handoff_reason: HandoffReason
    context: ContextDict
    capability: NotRequired[str]
    signals: NotRequired[SignalsDict]
    action: NotRequired[ActionDict | Action]
    proposal: NotRequired[VerdictDict]


class DeclineDict(TypedDict):
    rationale: NotRequired[str]


class FailDict(TypedDict):
    code: NotRequired[str]
    message: NotRequired[str]
    retryable: NotRequired[bool]
    retry_after_seconds: NotRequired[float]


class GraphRequestDict(TypedDict):
    handoff_reason: HandoffReason
    title: str
    capability: NotRequired[str]
    context: ContextDict
    signals: NotRequired[SignalsDict]
    question: NotRequired[QuestionDict | Question]
    action: NotRequired[ActionDict | Action]
    recipient: NotRequired[str]
    expires_in_seconds: NotRequired[float]
    safe_default: NotRequired[str]
    metadata: NotRequired[Mapping[str, Any]]
    check_id: NotRequired[str]
    preview_id: NotRequired[str]
    on_behalf_of: NotRequired[str]
    """The person for whom the agent works"""
    accepts_messages: NotRequired[bool]
    """The agent will reply to people’s messages while it waits"""
    answer_schema: NotRequired[Mapping[str, Any]]
    """JSON Schema for a free output. The inbox draws a form"""
    subjects: NotRequired[Sequence[str]]
    """Whom it is about, such as customer://77"""


class CallDescriptionDict(TypedDict):
    title: NotRequired[str]
    handoff_reason: NotRequired[HandoffReason]
    capability: NotRequired[str]
    recipient: NotRequired[str]
    signals: NotRequired[SignalsDict]
    expires_in_seconds: NotRequired[float]
    metadata: NotRequired[Mapping[str, Any]]
    context: NotRequired[PartialContextDict]
