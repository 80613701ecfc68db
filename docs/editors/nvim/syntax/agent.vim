" Highlighting for agentl programs and constitutions.
if exists("b:current_syntax")
  finish
endif

syntax keyword agentKeyword ABSTAIN ACHIEVE ACT ACTION AFTER AGENT AGO ALWAYS APPROVAL APPROVAL_COST APPROVED ASK ASKED AT ATTESTS
syntax keyword agentKeyword BELIEF BELOW BIND BLOCKED BROADCAST BUDGET BY CALL CALLS CAPS CATEGORIES CATEGORY CHILDREN
syntax keyword agentKeyword CHOICE CLAIM CONDITION CONFIDENCE CONSTITUTION COST DAY DEADLINE DECIDE DEFAULT DEGRADE DELEGATE
syntax keyword agentKeyword DESCRIPTION DISTINCT DIVERSITY DONE DURATION EARNS EFFECT ENABLE ERROR ESCALATE ESCALATION
syntax keyword agentKeyword EVALUATE_GOALS EVENT EVERY EVIDENCE EXECUTE EXPECT EXPLAINS FAIL FAILED FITNESS FOR FORBID FROM
syntax keyword agentKeyword GENERATIONS GIVEN GIVEN_NOT GOAL GRANT GROUP GUARD HELD HYPOTHESIS INPUT INTERNAL INTO JUDGE KNOWLEDGE
syntax keyword agentKeyword LIFETIME LIKELIHOOD LINEAGE LONG_TERM MAINTAIN MAX MAX_DEPTH MAX_EVIDENCE MAX_NODES MAX_TICKS
syntax keyword agentKeyword MEMORY MESSAGE MOST NO NOUL OBSERVE OF ON OUTCOME OUTPUT PAYLOAD PAYS PENDING PLAN PLANNER POLICY PREDICT
syntax keyword agentKeyword PRINCIPLES PRIOR PRODUCE PROFIT PROVE QUESTION REASON RECEIVE REFUSED REQUIRES RETRY RISK
syntax keyword agentKeyword ROLLBACK RULES RUN SCENARIO SCORE SELECT_PLAN SEND SET SHARED SHORT_TERM SIDE_EFFECT SILENT
syntax keyword agentKeyword SINCE SOURCE STEP STORE STRATEGY SURPLUS SYNTHESIZE TARGET TARGET_CONFIDENCE TASK THRESHOLD
syntax keyword agentKeyword TIMEOUT TIMES TIME_WEIGHT TO TOOL TOTAL UNDO UNKNOWN UNTRUSTED UPDATED UPDATE_BELIEFS
syntax keyword agentKeyword UPDATE_HYPOTHESES UPDATE_MEMORY USING UTILITY VALUE VERIFY VERSION VIOLATION WEIGHT WHERE WITH
syntax keyword agentKeyword WITHIN WRITE
syntax keyword agentControl ALLOW DEFER DENY ELSE FOREACH IF LOOP NEVER REQUIRE THEN UNTIL WHEN
syntax keyword agentOperator AND IN NOT OR
syntax keyword agentType Any Bool Boolean Float Int List Money Number String Symbol
syntax keyword agentConstant yes no true false none unknown NONE INFO LOW MEDIUM MODERATE HIGH SEVERE CRITICAL UNSET
syntax match agentNumber /\$\?\<\d\+\%(\.\d\+\)\?\%(%\|\%(ms\|sec\|min\|s\|m\|h\|d\)\>\)\?/
syntax match agentNumber /\<\d\{4}-\d\d-\d\d\%(T\d\d:\d\d\%(:\d\d\)\?\)\?/
syntax match agentSegment /\.\h\w*/
syntax region agentString start=/"/ skip=/\\./ end=/"/ contains=agentEscape,agentValue
syntax match agentEscape /\\\%([ntr"\\]\|\${\)/ contained
syntax region agentValue matchgroup=agentEscape start=/\${/ end=/}/ oneline contained contains=@agentExpression
syntax region agentBraces start=/{/ end=/}/ oneline contained contains=@agentExpression
syntax cluster agentExpression contains=agentString,agentBraces,agentFunction,agentNumber,agentSegment,agentKeyword,agentConstant
syntax match agentComment /\%(\/\/\|#\).*/
syntax region agentComment start=/\/\*/ end=/\*\//
syntax sync fromstart
syntax match agentFunction "\v\.@1<!<%(len|abs|min|max|sum|round|present|lower|upper|trim|starts_with|ends_with|matches|domain|inside|CONFIDENCE|UNCERTAINTY|P|PROBABILITY|POSTERIOR|ORIGIN|TRUSTED|UNTRUSTED|LLM_DERIVED|ATTESTED)\ze\s*\("

highlight default link agentKeyword Keyword
highlight default link agentControl Conditional
highlight default link agentOperator Operator
highlight default link agentType Type
highlight default link agentConstant Constant
highlight default link agentNumber Number
highlight default link agentString String
highlight default link agentEscape Special
highlight default link agentComment Comment
highlight default link agentFunction Function

let b:current_syntax = "agent"
