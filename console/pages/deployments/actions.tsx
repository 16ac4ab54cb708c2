import type { ReactNode } from "react";
import { isFinal, type Deployment, type Operation, type Stack } from "stackyard/client";
import { openDeployment, useCancelDeployment, useRetryDeployment } from "../../data/deployments.js";
import { CheckField, TextField } from "../../form/fields.js";
import { textOf } from "../../form/form.js";
import { Ask } from "../../ui/confirmation.js";
import { Destroy } from "../stack/destroy.js";
import { Restore } from "../stack/planned-edit.js";
import { isWayBack, RollBack } from "../stack/roll-back.js";
import { thisDeployment } from "./status.js";

interface ActionProps {
  deployment: Deployment;
  /** Absent for a stack that is gone. */
  stack?: Stack;
}

const retriable: Operation[] = ["up", "preview", "refresh", "destroy", "detect-drift", "preview-destroy"];

export function DeploymentActions({ deployment, stack }: ActionProps): ReactNode {
  const { id, status, operation, temporalUrl, applied } = deployment;
  return (
    <>
      {temporalUrl && (
        <a className="button quiet" href={temporalUrl} target="_blank" rel="noreferrer">
          Temporal UI
        </a>
      )}
      {!isFinal(status) && <Cancel deployment={deployment} stack={stack} />}
      {isFinal(status) && status !== "succeeded" && <TryAgain deployment={deployment} stack={stack} />}
      {stack && isWayBack(deployment, stack) && <RollBack stack={stack} to={deployment} />}
      {stack && operation === "edit-state" && applied && <Restore stack={stack} to={id} button="Undo" />}
    </>
  );
}

/** A destroy or a restore is planned afresh, since the stack may hold other resources by now. */
function TryAgain({ deployment, stack }: ActionProps): ReactNode {
  const { operation, request, applied } = deployment;
  const restored = (request?.restoreVersion ?? request?.restore) as number | string | undefined;
  if (operation === "edit-state" && restored !== undefined && !applied) {
    return stack && <Restore stack={stack} to={restored} button="Review and restore" />;
  }
  if (operation === "destroy" && !request?.targets) return stack && <Destroy stack={stack} button="Retry" />;
  return retriable.includes(operation) && <Retry deployment={deployment} stack={stack} />;
}

function Retry({ deployment, stack }: ActionProps): ReactNode {
  const { id, operation, request } = deployment;
  const retry = useRetryDeployment(id);
  const isDestroy = operation === "destroy";
  return (
    <Ask
      button="Retry"
      title={`Retry ${thisDeployment(deployment)}?`}
      isDestructive={isDestroy}
      needs={operation.startsWith("preview") ? "preview" : "deploy"}
      on={stack}
      onSubmit={(_data, once) => openDeployment(retry.mutateAsync(once()))}
    >
      <p>
        {isDestroy
          ? "This deletes the resources that match these targets:"
          : "The same request runs again, with the same version."}
      </p>
      {isDestroy && <pre>{(request?.targets as string[]).join("\n")}</pre>}
    </Ask>
  );
}

const KILL_WARNING = "A create that is cut off may leave a resource that Stackyard does not know of.";

export function Cancel({ deployment, stack }: ActionProps): ReactNode {
  const { id, title, status, stopping } = deployment;
  const cancel = useCancelDeployment(id);
  if (stopping === "force") return null;
  if (stopping) {
    return (
      <Ask
        key="force"
        button="Stop it now"
        title={`Stop ${thisDeployment(deployment)} at once?`}
        isDestructive
        needs="manage"
        on={stack}
        onSubmit={() => cancel.mutateAsync({ force: true })}
      >
        <p>It no longer waits for the changes that are under way. {KILL_WARNING}</p>
      </Ask>
    );
  }
  const isRunning = status === "running";
  return (
    <Ask
      button="Cancel"
      confirm={`Cancel the ${title.toLowerCase()}`}
      title={`Cancel ${thisDeployment(deployment)}?`}
      isDestructive
      needs="manage"
      on={stack}
      onSubmit={(data) => cancel.mutateAsync({ force: data.has("force") })}
    >
      <p>
        {isRunning
          ? "Changes that are under way finish first. What it has changed so far stays."
          : "It has changed nothing yet, and its request is dropped."}
      </p>
      {isRunning && <CheckField name="force" label="Stop it at once, without waiting" hint={KILL_WARNING} />}
    </Ask>
  );
}

interface LetPassProps {
  what: string;
  stack?: Stack;
  override: (reason: string) => Promise<unknown>;
}

export function LetPass({ what, stack, override }: LetPassProps): ReactNode {
  return (
    <Ask
      button="Let it pass"
      title={`Let ${what} pass windows and freezes?`}
      needs="override"
      on={stack}
      onSubmit={(data) => override(textOf(data, "reason") ?? "")}
    >
      <TextField name="reason" label="Why" hint="It stays on record." required />
    </Ask>
  );
}
