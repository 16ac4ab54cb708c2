import { useEffect, useState, type ReactNode } from "react";
import { ApiError, type Deployment, type DeploymentRequest, type ProgramInfo, type Stack } from "stackyard/client";
import { navigate } from "wouter/use-browser-location";
import { idOf } from "../../data/address.js";
import { useDeploy } from "../../data/deployments.js";
import { useProgram, useSources } from "../../data/programs.js";
import { Draft, useDiscardDraft, useDraftState } from "../../form/draft.js";
import { Form, Submit, textOf, type Once } from "../../form/form.js";
import { useLastTrial } from "../../form/last-trial.js";
import { Loaded } from "../../ui/states.js";
import { shortVersion } from "../../ui/text.js";
import { DeployFields } from "./fields.js";
import { MovedOn } from "./moved-on.js";
import { describeWork, previewOf, PreviewResult, type Preview } from "./preview.js";
import { inFormTerms, newStackIdOf, requestOf, shownOf } from "./request.js";

const TYPING_PAUSE_MS = 300;

interface DeployFormProps {
  program: string;
  /** Absent for a new stack. */
  stack?: Stack;
}

export function DeployForm({ program, stack }: DeployFormProps): ReactNode {
  return (
    <Draft name={`deploy ${stack ? idOf(stack) : "a new stack"} with ${program}`}>
      <ForVersion program={program} stack={stack} />
    </Draft>
  );
}

/** The fields are those of the version that would run. */
function ForVersion({ program, stack }: DeployFormProps): ReactNode {
  const [typed, setTyped] = useDraftState<string | undefined>("version", undefined);
  const named = useSettled(typed);
  const mayFollow = stack !== undefined && stack.behind && !stack.settings.pinned;
  // A stack whose source is followed gets the latest version when its deployment names none.
  const sources = useSources({ enabled: mayFollow });
  const followed = sources.data?.items.flatMap(({ follow, programs }) => (follow ? programs : [])) ?? [];
  const movesToLatest = mayFollow && followed.some(({ name }) => name === program);
  const own = stack?.version ?? undefined;
  const query = useProgram(program, named ?? (movesToLatest ? "latest" : own), {
    enabled: !mayFollow || !sources.isPending,
  });

  // A version that does not exist leaves the form as it is. The server names it when the form is sent.
  const [info, setInfo] = useState<ProgramInfo>();
  if (query.data && query.data !== info) setInfo(query.data);
  if (!info) return <Loaded query={query}>{() => null}</Loaded>;
  const usual = own ? `The one it has, ${shortVersion(own)}` : "The current one";
  return <Editing info={info} stack={stack} usualVersion={movesToLatest ? "The latest" : usual} onVersion={setTyped} />;
}

/** The text, once its typing has paused. */
function useSettled(text: string | undefined): string | undefined {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

interface EditingProps {
  info: ProgramInfo;
  stack?: Stack;
  usualVersion: string;
  onVersion: (version: string | undefined) => void;
}

function Editing({ info, stack, usualVersion, onVersion }: EditingProps): ReactNode {
  const [shown, setShown] = useDraftState("shown", stack && shownOf(stack));
  const { trial: preview, start, compareWith, outdate } = useLastTrial<Preview>("preview", (kept) => kept.hasSecrets);
  const discardDraft = useDiscardDraft();
  const deploy = useDeploy();

  async function send(id: string, request: DeploymentRequest, once: Once): Promise<Deployment> {
    try {
      return await deploy.mutateAsync({ stack: id, request, ...once() });
    } catch (error) {
      throw error instanceof ApiError ? inFormTerms(error, id, stack === undefined) : error;
    }
  }
  async function submit(data: FormData, once: Once): Promise<void> {
    const id = stack ? idOf(stack) : newStackIdOf(data);
    const request = requestOf(data, info.name, shown);
    if (data.get("intent") === "preview") {
      setShown(shown);
      return start(describeWork(data), async () =>
        previewOf(await send(id, { ...request, operation: "preview" }, once), data),
      );
    }
    const up = {
      version: (preview && !preview.isStale && preview.version) || request.version,
      requireApproval: data.has("review") || undefined,
      allowDeletes: data.has("allowDeletes") || undefined,
    };
    const deployment = await send(id, { ...request, ...up, operation: "up" }, once);
    discardDraft();
    navigate(`/deployments/${deployment.id}`);
  }
  function onChange(data: FormData): void {
    // The draft has to say what its changes were made to.
    setShown(shown);
    onVersion(textOf(data, "version"));
    compareWith(describeWork(data));
  }
  function catchUp(): void {
    setShown(stack && shownOf(stack));
    outdate();
  }
  return (
    <div className="columns even">
      <Form onSubmit={submit} onChange={onChange} keepsDraft>
        {stack && shown && <MovedOn stack={stack} shown={shown} onCatchUp={catchUp} />}
        <DeployFields info={info} shown={shown} usualVersion={usualVersion} />
        <div className="actions bar">
          <Submit submits="preview" needs="preview" on={stack}>
            Preview
          </Submit>
          <Submit submits="up" look="primary" needs="deploy" on={stack}>
            Deploy
          </Submit>
        </div>
      </Form>
      {preview ? (
        <PreviewResult key={preview.id} id={preview.id} isStale={preview.isStale} />
      ) : (
        <p className="state reserved">Press Preview to see here what would change.</p>
      )}
    </div>
  );
}
