import { useEffect, useState, type ReactNode } from "react";
import { Button } from "./button.js";

const SIGN_MS = 3000;

/** Browsers let a page write to the clipboard only over HTTPS or on this machine. Elsewhere there is no button. */
export function CopyButton({ text }: { text: string }): ReactNode {
  const [sign, setSign] = useState<string>();
  useEffect(() => {
    if (!sign) return;
    const timer = setTimeout(() => setSign(undefined), SIGN_MS);
    return () => clearTimeout(timer);
  }, [sign]);
  function copy(): void {
    navigator.clipboard.writeText(text).then(
      () => setSign("Copied"),
      () => setSign("The browser would not copy it"),
    );
  }
  if (!isSecureContext) return null;
  return (
    <Button onClick={copy}>
      <span aria-live="polite">{sign ?? "Copy"}</span>
    </Button>
  );
}
