import * as pulumi from "@pulumi/pulumi";

/** The plain value of a request's secret. It is known even in a preview. Mark whatever you make from it as secret. */
export function plainValue(secret: pulumi.Input<string>): Promise<string> {
  return new Promise((resolve) => pulumi.output(secret).apply(resolve));
}
